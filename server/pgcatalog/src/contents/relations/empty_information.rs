//! The relations of `information_schema` for what skep does not have. They have no rows.

use super::declare::empty_relations;

empty_relations! {
    administrable_role_authorizations { grantee, role_name: NAME; is_grantable: VARCHAR; }
    attributes {
        udt_catalog, udt_schema, udt_name, attribute_name: NAME; ordinal_position: INT4; attribute_default, is_nullable,
        data_type: VARCHAR; character_maximum_length, character_octet_length: INT4; character_set_catalog,
        character_set_schema, character_set_name, collation_catalog, collation_schema, collation_name: NAME;
        numeric_precision, numeric_precision_radix, numeric_scale, datetime_precision: INT4; interval_type: VARCHAR;
        interval_precision: INT4; attribute_udt_catalog, attribute_udt_schema, attribute_udt_name, scope_catalog,
        scope_schema, scope_name: NAME; maximum_cardinality: INT4; dtd_identifier: NAME;
        is_derived_reference_attribute: VARCHAR;
    }
    check_constraint_routine_usage {
        constraint_catalog, constraint_schema, constraint_name, specific_catalog, specific_schema, specific_name: NAME;
    }
    column_column_usage { table_catalog, table_schema, table_name, column_name, dependent_column: NAME; }
    column_domain_usage {
        domain_catalog, domain_schema, domain_name, table_catalog, table_schema, table_name, column_name: NAME;
    }
    column_options { table_catalog, table_schema, table_name, column_name, option_name: NAME; option_value: VARCHAR; }
    data_type_privileges {
        object_catalog, object_schema, object_name: NAME; object_type: VARCHAR; dtd_identifier: NAME;
    }
    domain_constraints {
        constraint_catalog, constraint_schema, constraint_name, domain_catalog, domain_schema, domain_name: NAME;
        is_deferrable, initially_deferred: VARCHAR;
    }
    domain_udt_usage { udt_catalog, udt_schema, udt_name, domain_catalog, domain_schema, domain_name: NAME; }
    domains {
        domain_catalog, domain_schema, domain_name: NAME; data_type: VARCHAR; character_maximum_length,
        character_octet_length: INT4; character_set_catalog, character_set_schema, character_set_name,
        collation_catalog, collation_schema, collation_name: NAME; numeric_precision, numeric_precision_radix,
        numeric_scale, datetime_precision: INT4; interval_type: VARCHAR; interval_precision: INT4;
        domain_default: VARCHAR; udt_catalog, udt_schema, udt_name, scope_catalog, scope_schema, scope_name: NAME;
        maximum_cardinality: INT4; dtd_identifier: NAME;
    }
    foreign_data_wrapper_options {
        foreign_data_wrapper_catalog, foreign_data_wrapper_name, option_name: NAME; option_value: VARCHAR;
    }
    foreign_data_wrappers {
        foreign_data_wrapper_catalog, foreign_data_wrapper_name, authorization_identifier: NAME; library_name,
        foreign_data_wrapper_language: VARCHAR;
    }
    foreign_server_options { foreign_server_catalog, foreign_server_name, option_name: NAME; option_value: VARCHAR; }
    foreign_servers {
        foreign_server_catalog, foreign_server_name, foreign_data_wrapper_catalog, foreign_data_wrapper_name: NAME;
        foreign_server_type, foreign_server_version: VARCHAR; authorization_identifier: NAME;
    }
    foreign_table_options {
        foreign_table_catalog, foreign_table_schema, foreign_table_name, option_name: NAME; option_value: VARCHAR;
    }
    foreign_tables {
        foreign_table_catalog, foreign_table_schema, foreign_table_name, foreign_server_catalog,
        foreign_server_name: NAME;
    }
    parameters {
        specific_catalog, specific_schema, specific_name: NAME; ordinal_position: INT4; parameter_mode, is_result,
        as_locator: VARCHAR; parameter_name: NAME; data_type: VARCHAR; character_maximum_length,
        character_octet_length: INT4; character_set_catalog, character_set_schema, character_set_name,
        collation_catalog, collation_schema, collation_name: NAME; numeric_precision, numeric_precision_radix,
        numeric_scale, datetime_precision: INT4; interval_type: VARCHAR; interval_precision: INT4; udt_catalog,
        udt_schema, udt_name, scope_catalog, scope_schema, scope_name: NAME; maximum_cardinality: INT4;
        dtd_identifier: NAME; parameter_default: VARCHAR;
    }
    role_routine_grants, routine_privileges {
        grantor, grantee, specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema,
        routine_name: NAME; privilege_type, is_grantable: VARCHAR;
    }
    role_udt_grants, udt_privileges {
        grantor, grantee, udt_catalog, udt_schema, udt_name: NAME; privilege_type, is_grantable: VARCHAR;
    }
    role_usage_grants, usage_privileges {
        grantor, grantee, object_catalog, object_schema, object_name: NAME; object_type, privilege_type,
        is_grantable: VARCHAR;
    }
    routine_column_usage {
        specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema, routine_name, table_catalog,
        table_schema, table_name, column_name: NAME;
    }
    routine_routine_usage {
        specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema, routine_name: NAME;
    }
    routine_sequence_usage {
        specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema, routine_name,
        sequence_catalog, sequence_schema, sequence_name: NAME;
    }
    routine_table_usage {
        specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema, routine_name, table_catalog,
        table_schema, table_name: NAME;
    }
    routines {
        specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema, routine_name: NAME;
        routine_type: VARCHAR; module_catalog, module_schema, module_name, udt_catalog, udt_schema, udt_name: NAME;
        data_type: VARCHAR; character_maximum_length, character_octet_length: INT4; character_set_catalog,
        character_set_schema, character_set_name, collation_catalog, collation_schema, collation_name: NAME;
        numeric_precision, numeric_precision_radix, numeric_scale, datetime_precision: INT4; interval_type: VARCHAR;
        interval_precision: INT4; type_udt_catalog, type_udt_schema, type_udt_name, scope_catalog, scope_schema,
        scope_name: NAME; maximum_cardinality: INT4; dtd_identifier: NAME; routine_body, routine_definition,
        external_name, external_language, parameter_style, is_deterministic, sql_data_access, is_null_call, sql_path,
        schema_level_routine: VARCHAR; max_dynamic_result_sets: INT4; is_user_defined_cast, is_implicitly_invocable,
        security_type: VARCHAR; to_sql_specific_catalog, to_sql_specific_schema, to_sql_specific_name: NAME;
        as_locator: VARCHAR; created, last_altered: TIMESTAMPTZ; new_savepoint_level, is_udt_dependent,
        result_cast_from_data_type, result_cast_as_locator: VARCHAR; result_cast_char_max_length,
        result_cast_char_octet_length: INT4; result_cast_char_set_catalog, result_cast_char_set_schema,
        result_cast_char_set_name, result_cast_collation_catalog, result_cast_collation_schema,
        result_cast_collation_name: NAME; result_cast_numeric_precision, result_cast_numeric_precision_radix,
        result_cast_numeric_scale, result_cast_datetime_precision: INT4; result_cast_interval_type: VARCHAR;
        result_cast_interval_precision: INT4; result_cast_type_udt_catalog, result_cast_type_udt_schema,
        result_cast_type_udt_name, result_cast_scope_catalog, result_cast_scope_schema, result_cast_scope_name: NAME;
        result_cast_maximum_cardinality: INT4; result_cast_dtd_identifier: NAME;
    }
    sequences {
        sequence_catalog, sequence_schema, sequence_name: NAME; data_type: VARCHAR; numeric_precision,
        numeric_precision_radix, numeric_scale: INT4; start_value, minimum_value, maximum_value, increment,
        cycle_option: VARCHAR;
    }
    sql_features {
        feature_id, feature_name, sub_feature_id, sub_feature_name, is_supported, is_verified_by, comments: VARCHAR;
    }
    sql_implementation_info {
        implementation_info_id, implementation_info_name: VARCHAR; integer_value: INT4; character_value,
        comments: VARCHAR;
    }
    sql_parts { feature_id, feature_name, is_supported, is_verified_by, comments: VARCHAR; }
    sql_sizing { sizing_id: INT4; sizing_name: VARCHAR; supported_value: INT4; comments: VARCHAR; }
    transforms {
        udt_catalog, udt_schema, udt_name, specific_catalog, specific_schema, specific_name, group_name: NAME;
        transform_type: VARCHAR;
    }
    triggered_update_columns {
        trigger_catalog, trigger_schema, trigger_name, event_object_catalog, event_object_schema, event_object_table,
        event_object_column: NAME;
    }
    triggers {
        trigger_catalog, trigger_schema, trigger_name: NAME; event_manipulation: VARCHAR; event_object_catalog,
        event_object_schema, event_object_table: NAME; action_order: INT4; action_condition, action_statement,
        action_orientation, action_timing: VARCHAR; action_reference_old_table, action_reference_new_table,
        action_reference_old_row, action_reference_new_row: NAME; created: TIMESTAMPTZ;
    }
    user_defined_types {
        user_defined_type_catalog, user_defined_type_schema, user_defined_type_name: NAME; user_defined_type_category,
        is_instantiable, is_final, ordering_form, ordering_category: VARCHAR; ordering_routine_catalog,
        ordering_routine_schema, ordering_routine_name: NAME; reference_type, data_type: VARCHAR;
        character_maximum_length, character_octet_length: INT4; character_set_catalog, character_set_schema,
        character_set_name, collation_catalog, collation_schema, collation_name: NAME; numeric_precision,
        numeric_precision_radix, numeric_scale, datetime_precision: INT4; interval_type: VARCHAR;
        interval_precision: INT4; source_dtd_identifier, ref_dtd_identifier: NAME;
    }
    user_mapping_options {
        authorization_identifier, foreign_server_catalog, foreign_server_name, option_name: NAME; option_value: VARCHAR;
    }
    user_mappings { authorization_identifier, foreign_server_catalog, foreign_server_name: NAME; }
    view_column_usage {
        view_catalog, view_schema, view_name, table_catalog, table_schema, table_name, column_name: NAME;
    }
    view_routine_usage {
        table_catalog, table_schema, table_name, specific_catalog, specific_schema, specific_name: NAME;
    }
}
