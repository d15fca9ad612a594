<?php

// A category page and search results. One request to aftersave's public API returns the items, the total and the facets.

declare(strict_types=1);

require __DIR__ . '/../lib.php';
require __DIR__ . '/listing.php';

$selection = read_selection($_GET);
$listing = fetch_json(build_api_path($selection));
$category = $selection['category'];
$query = $selection['q'];
if ($listing === null) {
    http_response_code(503);
}
print_header($query !== '' ? "Results for “{$query}”" : ($category !== '' ? get_category_name($category) : 'All products'));
?>
<link rel="stylesheet" href="/storefront/storefront.css">
<script type="module" src="/storefront/storefront.js"></script>

<form class="search" role="search">
  <input type="search" name="q" value="<?= escape_html($query) ?>" maxlength="200" list="suggestions" autocomplete="off"
    placeholder="Search the shop" aria-label="Search the shop">
  <datalist id="suggestions"></datalist>
  <button>Search</button>
</form>

<?php if ($listing === null): ?>
<p>The catalogue is not available. Try again in a moment.</p>
<?php exit; endif ?>

<div class="storefront">
  <form class="filters">
    <input type="hidden" name="q" value="<?= escape_html($query) ?>">
    <input type="hidden" name="category" value="<?= escape_html($category) ?>">
    <fieldset>
      <legend>Category</legend>
      <?php if ($category !== ''): ?>
      <a href="<?= escape_html(build_link($selection, ['category' => get_parent_category($category)])) ?>">‹ Back</a>
      <?php endif ?>
      <?php foreach (list_subcategories($listing['facets']['category'], $category) as $value): ?>
      <a href="<?= escape_html(build_link($selection, ['category' => $value['value']])) ?>">
        <?= escape_html(get_category_name($value['value'])) ?> <small><?= $value['count'] ?></small>
      </a>
      <?php endforeach ?>
    </fieldset>
    <?php foreach (list_checkboxes($listing['facets'], $selection) as $legend => $checkboxes): ?>
    <fieldset>
      <legend><?= escape_html($legend) ?></legend>
      <?php foreach ($checkboxes as $checkbox): ?>
      <label>
        <input type="checkbox" name="<?= $checkbox['parameter'] ?>[]" value="<?= escape_html($checkbox['value']) ?>"
          <?= $checkbox['is_checked'] ? 'checked' : '' ?>>
        <?= escape_html($checkbox['label']) ?> <small><?= $checkbox['count'] ?></small>
      </label>
      <?php endforeach ?>
    </fieldset>
    <?php endforeach ?>
    <fieldset class="price">
      <legend>Price</legend>
      <?php foreach (['min' => 'Lowest price', 'max' => 'Highest price'] as $bound => $label): ?>
      <input type="number" name="price_<?= $bound ?>" value="<?= escape_html($selection["price_$bound"]) ?>" min="0"
        step="0.01" placeholder="<?= escape_html($listing['facets']['price'][$bound]) ?>" aria-label="<?= $label ?>">
      <?php endforeach ?>
    </fieldset>
    <label>
      <input type="checkbox" name="in_stock" value="true" <?= $selection['in_stock'] !== '' ? 'checked' : '' ?>> In stock
    </label>
    <select name="sort" aria-label="Order">
      <?php foreach (SORT_LABELS as $sort => $label): ?>
      <option value="<?= $sort ?>" <?= $sort === $selection['sort'] ? 'selected' : '' ?>><?= $label ?></option>
      <?php endforeach ?>
    </select>
    <button>Apply</button>
  </form>

  <main>
    <p>
      <?= $listing['total'] === 1 ? '1 product' : "{$listing['total']} products" ?>
      <?= ($listing['items'][0]['match'] ?? 'exact') !== 'exact' ? '· These are the closest matches.' : '' ?>
    </p>
    <ul class="products">
      <?php foreach ($listing['items'] as $item): ?>
      <li>
        <?php if ($item['images']): ?>
        <img src="<?= escape_html(getenv('AFTERSAVE_SERVER') . $item['images'][0]['thumbnails']['small']) ?>"
          alt="<?= escape_html($item['images'][0]['alt']) ?>" loading="lazy">
        <?php else: ?>
        <div class="placeholder"></div>
        <?php endif ?>
        <small><?= escape_html($item['brand']) ?></small>
        <strong><?= escape_html($item['group_name'] ?: $item['name']) ?></strong>
        <span><?= escape_html(format_price_range($item['price_range'])) ?></span>
        <small><?= $item['variant_count'] > 1 ? "{$item['variant_count']} variants" : '' ?></small>
      </li>
      <?php endforeach ?>
    </ul>
    <p class="pages">
      <?php foreach (list_page_numbers($selection['page'], $listing['total']) as $page): ?>
      <a href="<?= escape_html(build_link($selection, ['page' => $page])) ?>"
        <?= $page === $selection['page'] ? 'aria-current="page"' : '' ?>><?= $page ?></a>
      <?php endforeach ?>
    </p>
  </main>
</div>
