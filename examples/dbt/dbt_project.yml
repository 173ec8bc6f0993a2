name: bikes
profile: bikes
flags:
  send_anonymous_usage_stats: false
  version_check: false
models:
  +persist_docs: {relation: true, columns: true}
