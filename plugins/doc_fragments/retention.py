from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  days:
    description: A run expires when it has done nothing for this many days. 30 unless O(before) is set.
    type: raw
  before:
    description: The cutoff as a past date or time, in place of O(days). UTC unless it has an offset.
    type: raw
  rules:
    description:
      - Other lives for some runs. A rule matches by C(dags), C(except) (patterns) and C(state) (V(success) or
        V(failed)), and gives C(days), C(log_days) (each a number or V(forever)) or C(keep_last).
      - Where several rules match, the longest life wins.
    type: list
    elements: raw
  max_minutes:
    description: Start no new batch once this long has passed since the selection. Logs may use two thirds of it.
    type: raw
  pause_seconds:
    description: Wait this long after each batch, and do one batch at a time.
    type: raw
"""

    LOGS = r"""
options:
  orphans:
    description: Also remove old logs whose rows something else has deleted.
    type: bool
    default: false
  threads:
    description: How many file calls may be under way at once. 128 by default.
    type: raw
"""

    ROWS = r"""
options:
  rows_only:
    description: Remove rows without regard to log files, for a site that has none.
    type: bool
    default: false
  archive_dir:
    description: Write every row to this folder before its deletion commits.
    type: path
  connections:
    description: How many connections delete at once. 2 by default, and always 1 on SQLite.
    type: raw
  skip_fk_triggers:
    description: On PostgreSQL, carry out the foreign keys' rules by hand and skip their triggers. Needs a privilege.
    type: bool
    default: false
  drop_leftovers:
    description: Drop the C(_airflow_deleted__) tables that C(airflow db clean) left.
    type: bool
    default: false
"""

    REMOTE = r"""
options:
  remote_logs:
    description: Also remove the logs that Airflow's remote logging put on S3.
    type: bool
    default: false
"""
