<?php

// Records a paid order, and starts the job "order.paid" in the same transaction.

declare(strict_types=1);

require __DIR__ . '/../lib.php';

/** Returns false if the variant is sold out. */
function place_order(PDO $db, int $variantId): bool
{
    $db->beginTransaction();
    $update = run_query($db, 'UPDATE variant SET stock = stock - 1 WHERE id = ? AND stock > 0', [$variantId]);
    if ($update->rowCount() === 0) {
        $db->rollBack();
        return false;
    }
    $total = run_query($db, 'SELECT price FROM variant WHERE id = ?', [$variantId])->fetchColumn();
    run_query($db, 'INSERT INTO purchase (variant_id, total) VALUES (?, ?)', [$variantId, $total]);
    run_query($db, 'INSERT INTO aftersave.aftersave_outbox (kind, record_key, data) VALUES (?, ?, ?)', [
        'order.paid',
        $db->lastInsertId(),
        json_encode(['total' => $total], JSON_THROW_ON_ERROR),
    ]);
    return $db->commit();
}

$db = connect_database();
$isPost = $_SERVER['REQUEST_METHOD'] === 'POST';
if ($isPost && place_order($db, (int) ($_POST['variant_id'] ?? 0))) {
    header('Location: /hooks/orders.php', response_code: 303);
    exit;
}
http_response_code($isPost ? 409 : 200);
$variants = run_query($db, 'SELECT v.id, p.title, v.size FROM variant v JOIN product p ON p.id = v.product_id');
$orders = run_query($db, <<<'SQL'
    SELECT o.id, o.total, i.issued_at FROM purchase o LEFT JOIN invoice i ON i.purchase_id = o.id ORDER BY o.id DESC
    SQL);
print_header($isPost ? 'Sold out' : 'Orders');
?>
<form method="post">
  <select name="variant_id" aria-label="Variant">
    <?php foreach ($variants as $variant): ?>
    <option value="<?= $variant['id'] ?>"><?= escape_html("$variant[title], $variant[size]") ?></option>
    <?php endforeach ?>
  </select>
  <button>Buy one</button>
</form>
<table>
  <tr><th>Order</th><th>Total</th><th>Invoice</th></tr>
  <?php foreach ($orders as $order): ?>
  <tr>
    <td><?= $order['id'] ?></td>
    <td><?= $order['total'] ?></td>
    <td><?= $order['issued_at'] ? "Issued $order[issued_at]" : 'Pending' ?></td>
  </tr>
  <?php endforeach ?>
</table>
