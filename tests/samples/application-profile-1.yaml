version: 1
application:
  model: tiny
  workload:
    concurrency: 1
    requests: 5
    max_tokens: 64
    long_words: 1000
  limits:
    ready: 5m
    first_token_p95: 250ms
    latency_p99: 2.5s
    tokens_per_second: 12.5
    error_rate: 0.5%
  tolerance: 10%
