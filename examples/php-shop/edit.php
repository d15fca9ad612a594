<?php

declare(strict_types=1);

require __DIR__ . '/lib.php';

const EMPTY_VARIANT_ROWS = 3;

$db = connect_database();
$productId = (int) ($_GET['id'] ?? 0);
$product = run_query($db, 'SELECT * FROM product WHERE id = ?', [$productId])->fetch()
    ?: ['id' => '', 'category_id' => null, 'title' => '', 'description' => '', 'shown' => 'Y'];
$variants = run_query($db, 'SELECT * FROM variant WHERE product_id = ? ORDER BY id', [$productId])->fetchAll();
$emptyVariants = array_fill(0, EMPTY_VARIANT_ROWS, ['id' => '', 'size' => '', 'price' => '', 'stock' => 0]);
$photos = run_query($db, 'SELECT * FROM photo WHERE product_id = ? ORDER BY sort', [$productId])->fetchAll();
print_header($product['id'] ? $product['title'] : 'New product');
?>
<form method="post" action="/save.php" enctype="multipart/form-data">
  <input type="hidden" name="id" value="<?= $product['id'] ?>">
  <label>Title <input name="title" value="<?= escape_html($product['title']) ?>" required></label>
  <label>Description <textarea name="description"><?= escape_html($product['description']) ?></textarea></label>
  <label>Category
    <select name="category_id">
      <option value="">None</option>
      <?php foreach (run_query($db, 'SELECT * FROM category ORDER BY path') as $category): ?>
      <option value="<?= $category['id'] ?>" <?= $category['id'] === $product['category_id'] ? 'selected' : '' ?>>
        <?= escape_html($category['path']) ?>
      </option>
      <?php endforeach ?>
    </select>
  </label>
  <label><input type="checkbox" name="shown" <?= $product['shown'] === 'Y' ? 'checked' : '' ?>> Shown</label>

  <table>
    <tr><th>Size (clear it to delete the variant)</th><th>Price</th><th>Stock</th></tr>
    <?php foreach ([...$variants, ...$emptyVariants] as $index => $variant): ?>
    <tr>
      <?php foreach (['size', 'price', 'stock'] as $column): ?>
      <td>
        <input name="variants[<?= $index ?>][<?= $column ?>]" value="<?= escape_html($variant[$column]) ?>"
          aria-label="<?= $column ?>">
      </td>
      <?php endforeach ?>
      <input type="hidden" name="variants[<?= $index ?>][id]" value="<?= $variant['id'] ?>">
    </tr>
    <?php endforeach ?>
  </table>

  <?php foreach ($photos as $photo): ?>
  <label>
    <input type="checkbox" name="remove_photos[]" value="<?= $photo['id'] ?>"> Remove <?= escape_html($photo['path']) ?>
  </label>
  <?php endforeach ?>
  <label>Add photos <input type="file" name="photos[]" accept="image/*" multiple></label>
  <button>Save</button>
  <?php if ($product['id']): ?><button name="delete" formnovalidate>Delete</button><?php endif ?>
</form>

<?php if ($product['id']): ?>
<h2>In aftersave's public API</h2>
<p>Processing follows the commit, so reload the page to see the result of a save.</p>
<table>
  <?php foreach (fetch_json("/products?group_id=$productId")['items'] ?? [] as $item): ?>
  <tr>
    <td><?= escape_html($item['name']) ?></td>
    <td><?= escape_html($item['price']) ?></td>
    <td><?= $item['in_stock'] ? 'In stock' : 'Sold out' ?></td>
    <td>
      <?php foreach ($item['images'] as $image): ?>
      <img src="<?= escape_html(getenv('AFTERSAVE_SERVER') . $image['thumbnails']['tiny']) ?>" alt="" height="48">
      <?php endforeach ?>
    </td>
  </tr>
  <?php endforeach ?>
</table>
<?php endif ?>
