<?php

// Converts between the page's query string, aftersave's parameters and the filter form.

declare(strict_types=1);

const PAGE_SIZE = 24;
// aftersave accepts an offset of up to 10,000.
const LAST_PAGE = 400;
const CATEGORY_SEPARATOR = ' > ';
const SORT_LABELS = ['' => 'Best order', 'popular' => 'Most popular', 'price' => 'Lowest price', '-price' => 'Highest price'];

/** Returns the valid parts of a query string. The keys, except for page, are aftersave's parameters. */
function read_selection(array $parameters): array
{
    $read_text = fn (string $name) => is_string($parameters[$name] ?? null) ? trim($parameters[$name]) : '';
    $read_list = fn (string $name) => array_values(array_filter((array) ($parameters[$name] ?? []), 'is_string'));
    $read_price = fn (string $name) => preg_match('/^\d{1,9}(\.\d{1,4})?$/', $read_text($name)) ? $read_text($name) : '';
    return [
        'q' => $read_text('q'),
        'category' => $read_text('category'),
        'brand' => $read_list('brand'),
        'option' => array_values(array_filter($read_list('option'), fn ($option) => str_contains($option, ':'))),
        'price_min' => $read_price('price_min'),
        'price_max' => $read_price('price_max'),
        'in_stock' => $read_text('in_stock') === 'true' ? 'true' : '',
        'sort' => isset(SORT_LABELS[$read_text('sort')]) ? $read_text('sort') : '',
        'page' => min(max((int) $read_text('page'), 1), LAST_PAGE),
    ];
}

function build_api_path(array $selection): string
{
    $parameters = array_diff_key($selection, ['page' => null]) + [
        'grouped' => 'true',
        'facets' => 'category,brand,options,price',
        'fields' => 'name,group_name,brand,images,match,variant_count,price_range',
        'limit' => PAGE_SIZE,
        'offset' => ($selection['page'] - 1) * PAGE_SIZE,
    ];
    // aftersave takes a list as a repeated name, which http_build_query would write as name[0].
    $pairs = [];
    foreach ($parameters as $name => $values) {
        foreach (array_diff((array) $values, ['']) as $value) {
            $pairs[] = $name . '=' . rawurlencode((string) $value);
        }
    }
    return ($selection['q'] === '' ? '/products?' : '/search?') . implode('&', $pairs);
}

/** Returns the URL of this page with some parameters changed. It leads to the first page, unless one is given. */
function build_link(array $selection, array $changes): string
{
    return '?' . http_build_query(array_filter($changes + ['page' => ''] + $selection, fn ($value) => $value !== ''));
}

function get_parent_category(string $path): string
{
    return implode(CATEGORY_SEPARATOR, array_slice(explode(CATEGORY_SEPARATOR, $path), 0, -1));
}

function get_category_name(string $path): string
{
    return array_slice(explode(CATEGORY_SEPARATOR, $path), -1)[0];
}

function list_subcategories(array $category_facet, string $parent): array
{
    return array_filter($category_facet, fn ($value) => get_parent_category($value['value']) === $parent);
}

/** Returns the checkboxes of the brand facet and of each option facet, by legend. */
function list_checkboxes(array $facets, array $selection): array
{
    $checkboxes = [];
    $add_facet = function (string $legend, string $parameter, string $prefix, array $values) use (&$checkboxes, $selection) {
        $counts = array_column($values, 'count', 'value');
        // A chosen value without matches is in no facet, and still needs a checkbox to be removed with.
        foreach ($selection[$parameter] as $chosen) {
            if (str_starts_with($chosen, $prefix)) {
                $counts += [substr($chosen, strlen($prefix)) => 0];
            }
        }
        foreach ($counts as $label => $count) {
            $value = $prefix . $label;
            $is_checked = in_array($value, $selection[$parameter], true);
            $checkboxes[$legend][] = compact('parameter', 'value', 'label', 'count', 'is_checked');
        }
    };
    $add_facet('Brand', 'brand', '', $facets['brand']);
    $chosen_names = array_map(fn ($option) => explode(':', $option)[0], $selection['option']);
    foreach ($facets['options'] + array_fill_keys($chosen_names, []) as $name => $values) {
        $add_facet((string) $name, 'option', "$name:", $values);
    }
    return $checkboxes;
}

function format_price_range(array $range): string
{
    return $range['min'] === $range['max'] ? (string) $range['min'] : "{$range['min']} – {$range['max']}";
}

/** Returns the page numbers near $current, or none if there is one page. */
function list_page_numbers(int $current, int $total): array
{
    $last = min((int) ceil($total / PAGE_SIZE), LAST_PAGE);
    return $last > 1 ? range(max(min($current, $last) - 4, 1), min($current + 4, $last)) : [];
}
