SELECT ('1 2'::int2vector)[0], ('3'::int2vector::int2[])[0], 12::oid = i, ('n'::name)[0], 'c'::"char", oid(i), '{"a": [1e2]}'::jsonb < '[]', substring(s FROM 'a|ab') FROM t;
