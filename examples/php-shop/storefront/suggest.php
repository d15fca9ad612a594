<?php

// Returns the names that complete the text of the search box. With --cors-origin, the page could call /suggest itself.

declare(strict_types=1);

require __DIR__ . '/../lib.php';

$query = is_string($_GET['q'] ?? null) ? $_GET['q'] : '';
$items = fetch_json('/suggest?grouped=true&limit=8&q=' . rawurlencode($query))['items'] ?? [];
header('Content-Type: application/json');
echo json_encode(array_map(fn ($item) => $item['group_name'] ?? $item['name'], $items));
