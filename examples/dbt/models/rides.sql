{{ config(materialized='view') }}

-- A bike that comes back within a minute was not ridden.
select ride_id, station_id, started_at::date as day, seconds / 60 as minutes
from {{ ref('raw_rides') }}
where seconds >= 60
