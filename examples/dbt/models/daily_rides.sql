{{ config(materialized='incremental', incremental_strategy='merge', unique_key='day', on_schema_change='sync_all_columns') }}

select day, count(*) as rides
from {{ ref('rides') }}
{% if is_incremental() %}
where day >= (select max(day) from {{ this }})
{% endif %}
group by day
