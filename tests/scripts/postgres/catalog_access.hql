-- The system catalog tells a user only what concerns them.
SET skep.dialect = postgres;
CREATE USER root PASSWORD 'root';
--> NOTICE: root is the administrator, and every connection now needs a password
CREATE USER ann PASSWORD 'ann';
CREATE USER bob PASSWORD 'bob';
CREATE ROLE keepers;
CREATE ROLE buyers;
GRANT ROLE keepers TO ann;
GRANT ROLE buyers TO bob;
-- @session root:root
SET skep.dialect = postgres;
CREATE SCHEMA apiary;
CREATE TABLE apiary.secrets (id int, CONSTRAINT secret_key PRIMARY KEY (id));
--> NOTICE: the key "secret_key" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
CREATE TABLE apiary.hives (id int, CONSTRAINT known FOREIGN KEY (id) REFERENCES apiary.secrets (id));
--> NOTICE: the key "known" is recorded, but not enforced
--> HINT: Only INSERT ... ON CONFLICT looks for rows with the same key.
CREATE TABLE apiary.inbox (id int);
INSERT INTO apiary.inbox VALUES (1);
--> INSERT 0 1
CREATE VIEW apiary.both_ids AS SELECT id FROM apiary.hives UNION SELECT id FROM apiary.secrets;
GRANT SELECT, UPDATE ON TABLE apiary.hives TO keepers;
GRANT SELECT ON TABLE apiary.both_ids TO public;
GRANT INSERT ON TABLE apiary.inbox TO ann;
GRANT DELETE, CREATE ON DATABASE apiary TO bob;
SELECT relname, relacl, reltuples FROM pg_class WHERE relnamespace = 'apiary'::regnamespace;
--> both_ids | {root=arwdDxt/root,bob=d/root,=r/root} | -1
--> hives | {root=arwdDxt/root,bob=d/root,keepers=rw/root} | -1
--> inbox | {root=arwdDxt/root,ann=a/root,bob=d/root} | 1
--> secret_key | NULL | -1
--> secrets | {root=arwdDxt/root,bob=d/root} | -1
SELECT nspacl FROM pg_namespace WHERE nspname = 'apiary';
--> {root=UC/root,bob=C/root,=U/root}
SELECT grantee::regrole, privilege_type FROM pg_class, aclexplode(relacl) WHERE relname = 'both_ids' AND grantee <> relowner;
--> - | SELECT
--> bob | DELETE
SELECT has_table_privilege('bob', 'apiary.hives', 'select, delete'), has_table_privilege('bob', 'apiary.hives', 'select'),
  has_schema_privilege('ann', 'apiary', 'create'), pg_has_role('ann', 'keepers', 'member');
--> true | false | false | true
SELECT member::regrole, roleid::regrole FROM pg_auth_members;
--> ann | keepers
--> bob | buyers
SELECT count(rolpassword) FROM pg_authid;
--> 0

-- @session ann:ann
SET skep.dialect = postgres;
SELECT relname, relacl, reltuples FROM pg_class WHERE relnamespace = 'apiary'::regnamespace;
--> both_ids | {root=arwdDxt/root,=r/root} | -1
--> hives | {root=arwdDxt/root,keepers=rw/root} | -1
--> inbox | {root=arwdDxt/root,ann=a/root} | -1
SELECT rolname, rolsuper FROM pg_roles WHERE rolname IN ('ann', 'bob', 'keepers', 'buyers', 'root');
--> ann | false
--> keepers | false
--> root | NULL
SELECT grantee, role_name FROM information_schema.applicable_roles;
--> ann | keepers
SELECT grantee, table_name, privilege_type FROM information_schema.table_privileges;
--> PUBLIC | both_ids | SELECT
--> ann | inbox | INSERT
--> keepers | hives | SELECT
--> keepers | hives | UPDATE
SELECT has_table_privilege('apiary.hives', 'update'), has_table_privilege('bob', 'apiary.hives', 'delete');
--> true | NULL
SELECT table_name FROM information_schema.view_table_usage;
--> hives
SELECT refobjid::regclass FROM pg_depend WHERE refclassid = 'pg_class'::regclass;
--> apiary.both_ids
--> apiary.hives
SELECT count(*), to_regclass('apiary.secrets'), to_regclass('apiary.secret_key') FROM pg_constraint;
--> 0 | NULL | NULL
