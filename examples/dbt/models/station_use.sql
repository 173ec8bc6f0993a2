{{ config(materialized='table', indexes=[{'columns': ['name']}]) }}

select name, count(ride_id) as rides, coalesce(sum(minutes), 0) as minutes
from {{ ref('stations') }}
left join {{ ref('rides') }} using (station_id)
group by name
