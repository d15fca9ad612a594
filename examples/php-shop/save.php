<?php

// The shop's own save. aftersave takes part in it through one INSERT.

declare(strict_types=1);

require __DIR__ . '/lib.php';

function save_product(PDO $db, array $form, array $photoPaths): int
{
    $db->beginTransaction();
    $productId = write_product($db, $form);
    write_variants($db, $productId, $form['variants'] ?? []);
    write_photos($db, $productId, $photoPaths, $form['remove_photos'] ?? []);

    // Thumbnails, search, notifications and counts follow if, and only if, this transaction commits. The triggers
    // in sql/5-triggers.sql would suffice, but they are optional, and a repeated key is harmless.
    run_query($db, 'INSERT INTO aftersave.aftersave_outbox (group_key, actor, request_id) VALUES (?, ?, ?)', [
        $productId,
        'example-admin',
        bin2hex(random_bytes(8)),
    ]);

    $db->commit();
    return $productId;
}

function write_product(PDO $db, array $form): int
{
    $values = [$form['category_id'] ?: null, $form['title'], $form['description'], isset($form['shown']) ? 'Y' : 'N'];
    $assignments = 'category_id = ?, title = ?, description = ?, shown = ?';
    if (empty($form['id'])) {
        run_query($db, "INSERT INTO product SET $assignments", $values);
        return (int) $db->lastInsertId();
    }
    run_query($db, "UPDATE product SET $assignments WHERE id = ?", [...$values, $form['id']]);
    return (int) $form['id'];
}

/** Deletes each existing variant whose size is empty. */
function write_variants(PDO $db, int $productId, array $variants): void
{
    foreach ($variants as $variant) {
        $values = [trim($variant['size']), $variant['price'], $variant['stock'], $productId];
        $variantId = $variant['id'] ?? '';
        if ($values[0] === '') {
            run_query($db, 'DELETE FROM variant WHERE product_id = ? AND id = ?', [$productId, (int) $variantId]);
        } elseif ($variantId === '') {
            run_query($db, 'INSERT INTO variant (size, price, stock, product_id) VALUES (?, ?, ?, ?)', $values);
        } else {
            $sql = 'UPDATE variant SET size = ?, price = ?, stock = ? WHERE product_id = ? AND id = ?';
            run_query($db, $sql, [...$values, $variantId]);
        }
    }
}

function write_photos(PDO $db, int $productId, array $addedPaths, array $removedIds): void
{
    foreach ($removedIds as $photoId) {
        run_query($db, 'DELETE FROM photo WHERE product_id = ? AND id = ?', [$productId, $photoId]);
    }
    $sort = (int) run_query($db, 'SELECT MAX(sort) FROM photo WHERE product_id = ?', [$productId])->fetchColumn();
    foreach ($addedPaths as $path) {
        run_query($db, 'INSERT INTO photo (product_id, path, sort) VALUES (?, ?, ?)', [$productId, $path, ++$sort]);
    }
}

/** Returns paths relative to the photo directory. The files must be in place before the transaction commits. */
function store_uploads(array $temporaryPaths): array
{
    $paths = [];
    foreach (array_filter($temporaryPaths) as $temporaryPath) {
        $path = bin2hex(random_bytes(12));
        if (!move_uploaded_file($temporaryPath, getenv('SHOP_PHOTO_DIR') . "/$path")) {
            throw new RuntimeException('could not move an upload to SHOP_PHOTO_DIR');
        }
        $paths[] = $path;
    }
    return $paths;
}

if ($_SERVER['REQUEST_METHOD'] !== 'POST') {
    http_response_code(405);
    exit;
}
$db = connect_database();
try {
    if (isset($_POST['delete'])) {
        // The trigger on product names the group, which covers the variants that the foreign key deletes.
        run_query($db, 'DELETE FROM product WHERE id = ?', [$_POST['id']]);
        header('Location: /', response_code: 303);
    } else {
        $productId = save_product($db, $_POST, store_uploads($_FILES['photos']['tmp_name'] ?? []));
        header("Location: /edit.php?id=$productId", response_code: 303);
    }
} catch (PDOException $error) {
    if ($db->inTransaction()) {
        $db->rollBack();
    }
    http_response_code(422);
    print_header('Not saved');
    echo '<p>', escape_html($error->getMessage()), '</p>';
}
