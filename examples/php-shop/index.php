<?php

declare(strict_types=1);

require __DIR__ . '/lib.php';

$products = run_query(connect_database(), <<<'SQL'
    SELECT p.id, p.title, c.path, COUNT(v.id) AS variant_count, SUM(v.stock) AS stock
    FROM product p
    LEFT JOIN category c ON c.id = p.category_id
    LEFT JOIN variant v ON v.product_id = p.id
    GROUP BY p.id, p.title, c.path
    ORDER BY p.id DESC
    SQL);
print_header('Products');
?>
<p>
  <a href="/edit.php">New product</a> ·
  <a href="/hooks/orders.php">Orders</a> ·
  <a href="<?= escape_html(getenv('AFTERSAVE_SERVER')) ?>/admin/source">aftersave's source page</a>
</p>
<table>
  <tr><th>Title</th><th>Category</th><th>Sizes</th><th>Stock</th></tr>
  <?php foreach ($products as $product): ?>
  <tr>
    <td><a href="/edit.php?id=<?= $product['id'] ?>"><?= escape_html($product['title'] ?: '(no title)') ?></a></td>
    <td><?= escape_html($product['path']) ?></td>
    <td><?= $product['variant_count'] ?></td>
    <td><?= $product['stock'] ?></td>
  </tr>
  <?php endforeach ?>
</table>
