select *
from (select sum(rides) as by_day from {{ ref('daily_rides') }}) days,
     (select sum(rides) as by_station from {{ ref('station_use') }}) stations
where by_day <> by_station
