models:
  - name: rides
    description: Rides of at least a minute
    columns:
      - name: ride_id
        data_tests: [unique, not_null]
      - name: station_id
        description: Where the ride began
        data_tests:
          - relationships:
              arguments: {to: "ref('stations')", field: station_id}
  - name: daily_rides
    columns:
      - name: day
        data_tests: [unique]
