# Format version 1, with every key. Every later release must read it as it is.
version: 1
callers:
  # The voice device in the kitchen.
  aipi:
    tools: all
    rate_limit: 5 # it retries eagerly
    write_limit: 10
    max_calls: 2
    max_sessions: 3
    max_result_bytes: 4000
    timeout: 6s
    credentials:
      # Being phased out.
      - token_sha256: cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4
        created: 2026-10-01T09:00:00Z
        expires: 2027-01-03T09:00:00Z
      - token_sha256: 11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437
        created: 2027-01-02T09:00:00Z
  home:
    tools: read-only
    credentials:
      - path_sha256: a0af9f865bf637e6736817f4ce552e4cdf7b8c36ea75bc254c1d1f0af744b5bf
        expires: 2027-03-31
  chatgpt:
    tools: [gtd_task_list, gtd_task_create]
    credentials:
      - oauth_issuer: https://login.example
        oauth_subject: "007"
  # Revoked after the trial at the café.
  retired:
    tools: [random_roll]
    credentials: []
