-- A known setting is checked, and RESET brings back its default.
SET hive.map.aggr=false;
SET hive.map.aggr;
SET hive.map.aggr=perhaps;
RESET hive.map.aggr;
SET hive.map.aggr;
SHOW CONF 'hive.map.aggr';

-- Any other name is remembered, with a notice.
SET hive.map.agr=true;
SET hive.map.agr;
SET never.set;

-- Variables expand anywhere, and an error still points into the text as it was written.
SET hivevar:animal=a rather long name for a bee;
SELECT '${hivevar:animal}', '${animal}', '${hiveconf:hive.map.agr}', E'${animal}';
SELECT '${animal}', nobody;
SELECT '${env:HOME}';

-- Settings belong to one session.
-- @session other
SELECT '${animal}';

-- Hive's RESET keeps the variables, and PostgreSQL's drops them.
-- @session tester
RESET;
SELECT '${animal}', '${hiveconf:hive.map.agr}';
RESET ALL;
SELECT '${animal}';

-- PostgreSQL's settings take PostgreSQL's syntax.
SET statement_timeout TO '5min';
SHOW statement_timeout;
SET statement_timeout = soon;
SET statement_timeout TO DEFAULT;
SHOW statement_timeout;
SET client_encoding = 'LATIN1';
SET server_version = 9;
SHOW serch_path;

-- The time zone has two names.
SET TIME ZONE 'Asia/Tokyo';
SET hive.local.time.zone;
SELECT CAST('2020-01-01 00:00:00Z' AS TIMESTAMP WITH LOCAL TIME ZONE);
SET hive.local.time.zone=Asia/Tokio;
SHOW timezone;
