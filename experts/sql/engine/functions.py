"""Which functions a query may call."""

import re

from sqlglot import exp

from experts.sql.jobs import NotAllowed

_REACH_OUTSIDE = re.compile(
    r"read_.*|load_.*|.*_scan|glob_files|getenv|getvariable|current_setting|query|query_table|duckdb_.*|pragma_.*"
    r"|sqlite_.*|readfile|writefile|fts3_tokenizer|json_execute.*|json_serialize_plan|next_value_for|sleep.*|write_log"
)
_OTHER_HARMLESS = """
age array_dims array_lower array_ndims array_upper bit_count bit_length btrim cardinality char_length
character_length choose clock_timestamp conv count_big curtime date_format datalength datename datefromparts datepart
dayname every field find_in_set format from_days gcd get_format iif interval isdate isfinite isnull isnumeric
json_agg json_array json_array_elements json_array_elements_text json_array_length json_build_array json_build_object
json_contains json_each json_each_text json_length json_object_keys json_query json_typeof json_unquote json_valid
json_value jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array
jsonb_build_object jsonb_each jsonb_each_text jsonb_extract_path jsonb_extract_path_text jsonb_object_keys jsonb_typeof
justify_days justify_hours justify_interval lcm make_date make_time make_timestamp makedate maketime microsecond mid
mod monthname now num_nonnulls num_nulls octet_length patindex period_add period_diff regexp_match regexp_matches
regexp_split_to_array regexp_split_to_table replicate row row_to_json scale sec_to_time square std stdev stdevp str
strcmp string_split subdate adddate addtime subtime sysdate sysdatetime sysutcdatetime getutcdate time time_format
time_to_sec timediff timestampadd timezone to_json to_jsonb trim_scale trunc truncate unix_timestamp var varp weekday
yearweek"""
_HARMLESS = frozenset(_OTHER_HARMLESS.split())


def check_function(call: exp.Func, *, sandboxed: bool) -> None:
    """A server has functions that read files, run SQL from a string or write, and its owner adds more. So there, only
    the standard ones pass: those that sqlglot knows, and the list above."""
    unknown = isinstance(call, exp.Anonymous | exp.AnonymousAggFunc)
    name = (call.name if unknown else call.sql_name()).lower()
    quoted = unknown and isinstance(call.this, exp.Identifier)
    if _REACH_OUTSIDE.fullmatch(name) or (unknown and not sandboxed and (quoted or name not in _HARMLESS)):
        raise NotAllowed(f"The function {name} is not allowed here. Use standard functions on the listed tables.")
