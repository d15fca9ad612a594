<?php

declare(strict_types=1);

/** A refusal, or no answer. getCode() is the HTTP status, or 0. */
final class AftersaveError extends RuntimeException
{
    /** @param array<string, string> $fields what is wrong, by field name */
    public function __construct(string $message, int $status, public readonly array $fields = [])
    {
        parent::__construct($message, $status);
    }
}

/** Calls aftersave from a shop's server. Needs PHP 8.1 and its curl extension. */
final class Aftersave
{
    private const TRIES = 4;
    private const MAX_SIGNATURE_AGE_SECONDS = 300;

    public function __construct(
        private readonly string $url,
        #[\SensitiveParameter] private readonly string $token,
        private readonly int $timeoutSeconds = 15,
    ) {
    }

    /**
     * Creates or replaces the product that has the shop's own key.
     *
     * @param array<string, mixed> $fields name, price, stock, category, tags and so on
     * @param list<string> $photos paths of files; with none, the product keeps its images
     */
    public function put(string $externalId, array $fields, array $photos = []): array
    {
        return $this->save('PUT', '/products/external/' . rawurlencode($externalId), $fields, $photos);
    }

    public function create(array $fields, array $photos = []): array
    {
        return $this->save('POST', '/products', $fields, $photos);
    }

    public function delete(string $externalId): void
    {
        $this->call('DELETE', '/products/external/' . rawurlencode($externalId));
    }

    public function get(string $externalId): array
    {
        return $this->call('GET', '/products/external/' . rawurlencode($externalId));
    }

    /**
     * Starts a job that the pipeline file declares. Jobs of one kind and key run one at a time, in order.
     *
     * @param mixed $data anything that json_encode() accepts
     */
    public function submitJob(string $kind, string $key = '', mixed $data = null, int $delaySeconds = 0): array
    {
        $job = ['kind' => $kind, 'key' => $key, 'data' => $data, 'delay' => "{$delaySeconds}s"];
        return $this->call('POST', '/jobs', json_encode($job, JSON_THROW_ON_ERROR));
    }

    /**
     * Returns the decoded body of the current request, which is a step's call or a webhook.
     * If its signature is invalid, it responds with 401 and exits.
     */
    public static function readSignedRequest(#[\SensitiveParameter] string $secret): array
    {
        $body = file_get_contents('php://input');
        if (!self::verifySignature($secret, $_SERVER, $body)) {
            http_response_code(401);
            exit('invalid signature');
        }
        return json_decode($body, true, flags: JSON_THROW_ON_ERROR | JSON_BIGINT_AS_STRING);
    }

    /**
     * Checks a Standard Webhooks signature, and that its timestamp is within MAX_SIGNATURE_AGE_SECONDS of now.
     *
     * @param array<string, mixed> $server the request's headers, named as in $_SERVER
     * @param string $body the body as received, before any decoding
     */
    public static function verifySignature(#[\SensitiveParameter] string $secret, array $server, string $body): bool
    {
        $key = base64_decode(preg_replace('/^whsec_/', '', $secret), true);
        if ($key === false || $key === '') {
            throw new InvalidArgumentException('$secret must be whsec_ followed by base64');
        }
        $id = $server['HTTP_WEBHOOK_ID'] ?? '';
        $timestamp = $server['HTTP_WEBHOOK_TIMESTAMP'] ?? '';
        if (abs(time() - (int) $timestamp) > self::MAX_SIGNATURE_AGE_SECONDS) {
            return false;
        }
        $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$timestamp.$body", $key, true));
        foreach (explode(' ', $server['HTTP_WEBHOOK_SIGNATURE'] ?? '') as $signature) {
            if (hash_equals($expected, $signature)) {
                return true;
            }
        }
        return false;
    }

    private function save(string $method, string $path, array $fields, array $photos): array
    {
        if ($photos === []) {
            return $this->call($method, $path, json_encode((object) $fields, JSON_THROW_ON_ERROR));
        }
        $form = [];
        foreach ($fields as $name => $value) {
            if ($name === 'attributes') {
                $form[$name] = json_encode($value, JSON_THROW_ON_ERROR);
            } elseif (is_array($value)) {
                foreach (array_values($value) as $i => $item) {
                    $form["{$name}[$i]"] = (string) $item;
                }
            } else {
                $form[$name] = (string) $value;
            }
        }
        foreach (array_values($photos) as $i => $photo) {
            if (!is_readable($photo)) {
                throw new AftersaveError("cannot read $photo", 0, ['images' => 'the file cannot be read']);
            }
            $form["images[$i]"] = new CURLFile($photo);
        }
        return $this->call($method, $path, $form);
    }

    private function call(string $method, string $path, string|array|null $body = null): array
    {
        // Every try carries the same key, so one whose answer was lost is not saved twice.
        $headers = ["Authorization: Bearer $this->token", 'Idempotency-Key: ' . bin2hex(random_bytes(16)), 'Expect:'];
        if (is_string($body)) {
            $headers[] = 'Content-Type: application/json';
        }
        $curl = curl_init(rtrim($this->url, '/') . $path);
        curl_setopt_array($curl, [
            CURLOPT_CUSTOMREQUEST => $method,
            CURLOPT_HTTPHEADER => $headers,
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_CONNECTTIMEOUT => 2,
            CURLOPT_TIMEOUT => $this->timeoutSeconds,
        ]);
        if ($body !== null) {
            curl_setopt($curl, CURLOPT_POSTFIELDS, $body);
        }
        for ($try = 1; ; $try++) {
            $text = curl_exec($curl);
            $status = $text === false ? 0 : curl_getinfo($curl, CURLINFO_RESPONSE_CODE);
            if (!in_array($status, [0, 502, 503, 504], true) || $try === self::TRIES) {
                break;
            }
            usleep(250_000 << ($try - 1));
        }
        if ($status === 0) {
            throw new AftersaveError('no answer from aftersave: ' . curl_error($curl), 0);
        }
        $reply = json_decode($text, true);
        $reply = is_array($reply) ? $reply : [];
        if ($status < 300) {
            return $reply;
        }
        $fields = [];
        foreach ($reply['errors'] ?? [] as $error) {
            $fields[preg_replace('/^body\./', '', $error['location'] ?? '')] = $error['message'];
        }
        throw new AftersaveError($reply['detail'] ?? "aftersave answered $status", $status, $fields);
    }
}
