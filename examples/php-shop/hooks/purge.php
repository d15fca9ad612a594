<?php

// The step "purge": lists the pages that a change made stale, and purges them from the cache at $CDN_URL, if it is set.

declare(strict_types=1);

require __DIR__ . '/../../../docs/aftersave.php';

/** @return list<string> the product's page, and the pages of the categories that it is in or has left */
function list_stale_paths(array $call): array
{
    $paths = ['/products/' . rawurlencode($call['data']['group_id'] ?? $call['key'])];
    foreach ([...$call['data']['categories'], ...$call['previous']['categories'] ?? []] as $category) {
        $paths[] = '/categories/' . rawurlencode($category);
    }
    return array_values(array_unique($paths));
}

/** Sends the PURGE request that Varnish and Fastly accept. */
function purge_url(string $url): bool
{
    $request = curl_init($url);
    curl_setopt_array($request, [
        CURLOPT_CUSTOMREQUEST => 'PURGE',
        CURLOPT_RETURNTRANSFER => true,
        CURLOPT_FAILONERROR => true,
        CURLOPT_TIMEOUT => 5,
    ]);
    return curl_exec($request) !== false;
}

$call = Aftersave::readSignedRequest(getenv('HOOK_SECRET'));
foreach (list_stale_paths($call) as $path) {
    file_put_contents('php://stderr', "purging $path\n");
    if (getenv('CDN_URL') && !purge_url(getenv('CDN_URL') . $path)) {
        http_response_code(502); // aftersave calls again, with the same previous values.
        exit;
    }
}
