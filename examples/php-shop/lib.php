<?php

declare(strict_types=1);

function connect_database(): PDO
{
    [$host, $port] = explode(':', getenv('SHOP_MYSQL_ADDR'));
    return new PDO("mysql:host=$host;port=$port;dbname=shop;charset=utf8mb4", 'shop', 'shop-example', [
        PDO::ATTR_DEFAULT_FETCH_MODE => PDO::FETCH_ASSOC,
    ]);
}

function run_query(PDO $db, string $sql, array $parameters = []): PDOStatement
{
    $statement = $db->prepare($sql);
    $statement->execute($parameters);
    return $statement;
}

/** Returns the decoded response of aftersave's public API, or null if it does not respond with 200. */
function fetch_json(string $path): ?array
{
    $request = curl_init(getenv('AFTERSAVE_SERVER') . $path);
    curl_setopt_array($request, [CURLOPT_RETURNTRANSFER => true, CURLOPT_FAILONERROR => true, CURLOPT_TIMEOUT => 2]);
    $body = curl_exec($request);
    return $body === false ? null : json_decode($body, true);
}

function escape_html(string|int|null $text): string
{
    return htmlspecialchars((string) $text);
}

function print_header(string $title): void
{
    $title = escape_html($title);
    echo <<<HTML
        <!doctype html>
        <html lang="en">
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>$title · Example shop</title>
        <link rel="stylesheet" href="/style.css">
        <nav><a href="/">Example shop</a> · <a href="/storefront/">Storefront</a></nav>
        <h1>$title</h1>
        HTML;
}
