<?php

// The step "invoice" of the job "order.paid", which orders.php starts.

declare(strict_types=1);

require __DIR__ . '/../../../docs/aftersave.php';
require __DIR__ . '/../lib.php';

$call = Aftersave::readSignedRequest(getenv('HOOK_SECRET'));
if (!ctype_digit($call['key']) || !is_numeric($call['data']['total'] ?? null)) {
    http_response_code(422); // No retry would succeed, so the job is kept as failed.
    exit;
}
// A call can arrive twice. The primary key makes the second one change nothing.
$sql = 'INSERT INTO invoice (purchase_id, total) VALUES (?, ?) ON DUPLICATE KEY UPDATE purchase_id = purchase_id';
run_query(connect_database(), $sql, [$call['key'], $call['data']['total']]);
