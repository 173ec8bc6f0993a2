bikes:
  target: skep
  outputs:
    skep:
      type: postgres
      host: "{{ env_var('PGHOST', '127.0.0.1') }}"
      port: "{{ env_var('PGPORT', '10432') | as_number }}"
      user: "{{ env_var('PGUSER', 'skep') }}"
      password: "{{ env_var('PGPASSWORD', '') }}"
      dbname: default
      schema: bikes
      threads: 4
