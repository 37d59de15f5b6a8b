"""Locks, failures, foreign tables and other schemas."""

import time

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import Refusal
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention import pace
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.rows import run_phase
from harness.history import History, engine
from tests.support.fixtures import on
from tests.support.host import as_ordinary_user
from tests.support.site import ago

MYSQL = pytest.param("2.11 mysql", marks=pytest.mark.releases)


def fail_deletes(site, table, when, error):
    site.sql(f"""CREATE FUNCTION obstruct() RETURNS trigger LANGUAGE plpgsql
                 AS $$ BEGIN IF {when} THEN {error}; END IF; RETURN NULL; END $$""")
    site.sql(f"""CREATE TRIGGER obstruct AFTER DELETE ON {table} REFERENCING OLD TABLE AS gone
                 FOR EACH STATEMENT EXECUTE FUNCTION obstruct()""")


def add_event_log(site, rows):
    site.sql("INSERT INTO log (dttm, event) SELECT :old, 'cli' FROM generate_series(1, :rows)", old=ago(50), rows=rows)


def test_a_table_whose_deletes_time_out_is_named_with_true_counts(site):
    site.add_run("etl", 50), site.add_run("etl", 1)
    add_event_log(site, 40)
    site.sql(f"ALTER DATABASE {site.url.rpartition('/')[2]} SET statement_timeout = '200ms'")
    site.sql(f"ALTER DATABASE {site.url.rpartition('/')[2]} SET jit = off")
    fail_deletes(site, "log", "true", "PERFORM pg_sleep(5)")

    result = site.clean_rows(rows_only=True)

    assert result["failed"] and "Cannot delete from log" in result["msg"] and "timeout" in result["msg"]
    assert (result["rows"], result["rows_left"]) == ({"dag_run": 1, "task_instance": 1}, {"log": 40})


def test_a_run_whose_child_cannot_go_stays_whole(site):
    runs = [site.add_run("etl", days, rich=True) for days in (52, 51, 50, 1)]
    fail_deletes(site, "xcom", f"EXISTS (SELECT FROM gone WHERE dag_run_id = {runs[1]['id']})", "RAISE 'no'")
    result = site.clean_rows(rows_only=True)
    assert "Cannot delete from xcom" in result["msg"]
    assert (result["rows"]["dag_run"], result["backlog"]) == (2, 1)
    assert [site.column(f"SELECT count(*) FROM {name}")[0] for name in ("task_fail", "xcom", "log", "job")] == [2] * 4


def test_a_server_that_refuses_big_transactions_and_then_drops_the_connection(site):
    add_event_log(site, 50_000)
    for name in ("log", "xcom"):
        site.sql(f"CREATE TABLE _airflow_deleted__{name}__2024 AS SELECT * FROM {name}")
    fail_deletes(
        site,
        "log",
        "(SELECT count(*) FROM gone) > 3000",
        "RAISE 'too big'; ELSIF EXISTS (SELECT FROM gone WHERE id = 25000) "
        "THEN PERFORM pg_terminate_backend(pg_backend_pid())",
    )
    tables = set(site.rows())

    first = site.clean_rows(rows_only=True)

    assert first["failed"] and "connection to the database was lost" in first["msg"]
    assert 20_000 < first["rows"]["log"] == 50_000 - site.column("SELECT count(*) FROM log")[0]
    site.sql("DROP TRIGGER obstruct ON log")
    second = site.clean_rows(rows_only=True)
    assert first["rows"]["log"] + second["rows"]["log"] == 50_000
    assert second["leftover_tables"]["_airflow_deleted__log__2024"] > 1_000_000 and set(site.rows()) == tables
    assert len(site.clean(drop_leftovers=True)["dropped_tables"]) == 2
    assert len(set(site.rows())) == len(tables) - 2


@on("2.11", MYSQL)
@pytest.mark.parametrize("table", ["dag_run", "task_instance", "xcom"])
def test_a_locked_row_holds_back_only_its_run(site, table):
    runs = [site.add_run("etl", days, rich=True) for days in (52, 51, 50, 1)]
    with engine(site.url).connect() as other:
        if site.dialect == "mysql":
            other.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        other.exec_driver_sql(
            f"SELECT 1 FROM {table} WHERE dag_id = 'etl' AND run_id = '{runs[1]['run_id']}' FOR UPDATE"
        )
        result = site.clean_rows(rows_only=True)
    assert site.run_ids() == {runs[1]["id"], runs[3]["id"]}
    assert result["backlog"] == 1
    if table == "xcom":
        assert "Cannot delete from xcom" in result["msg"] and "lock" in result["msg"].lower()
    else:
        assert result["kept"] == {"another connection holds a lock on it": 1} and not result.get("failed")
    assert site.clean_rows(rows_only=True)["rows"]["dag_run"] == 1


def test_tables_in_a_custom_schema_are_trimmed_and_their_namesakes_are_not(site):
    site.add_run("etl", 50, rich=True), site.add_run("etl", 1)
    site.sql('ALTER SCHEMA public RENAME TO "Air%flow"')
    site.sql('CREATE SCHEMA public; ALTER TABLE "Air%flow".alembic_version SET SCHEMA public')
    site.sql("CREATE TABLE public.log AS SELECT 1 AS id, timestamptz '2001-01-01' AS dttm")
    with pytest.raises(Refusal, match="no Airflow tables"):
        site.survey()
    site.env["AIRFLOW__DATABASE__SQL_ALCHEMY_SCHEMA"] = "Air%flow"
    assert site.clean_rows(selection=site.clean_logs()["cleaned"])["rows"]["log"] == 1
    assert site.column("SELECT count(*) FROM public.log") == [1]


@pytest.mark.parametrize("skip_fk_triggers", [False, True])
def test_unknown_tables_are_handled_by_their_foreign_keys(site, skip_fk_triggers):
    old, fresh = site.add_run("etl", 50, rich=True), site.add_run("etl", 1)
    site.sql("""CREATE TABLE "cost %s" (id serial PRIMARY KEY, run int REFERENCES dag_run ON DELETE CASCADE);
                CREATE TABLE detail (cost int REFERENCES "cost %s" ON DELETE CASCADE);
                CREATE TABLE ticket (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                                     run int REFERENCES dag_run ON DELETE SET NULL)""")
    for run in (old, fresh):
        site.sql('INSERT INTO "cost %s" (run) VALUES (:run); INSERT INTO ticket (run) VALUES (:run)', run=run["id"])
    site.sql("INSERT INTO detail VALUES (1), (1), (2)")
    before = site.rows()

    result = site.clean(skip_fk_triggers=skip_fk_triggers, archive_dir=str(site.home / "archive"))

    assert (result["rows"]["cost %s"], result["rows"]["detail"], result["unlinked"]) == (1, 2, {"ticket": 1})
    assert site.column("SELECT run FROM ticket ORDER BY id") == [None, fresh["id"]]
    site.restore()
    assert site.rows() == before


def test_a_foreign_key_that_would_block_is_refused_by_name(site):
    site.sql("CREATE SCHEMA billing; CREATE TABLE billing.invoice (run int REFERENCES dag_run)")
    with pytest.raises(Refusal, match=r"billing\.invoice \(run\) to dag_run is ON DELETE RESTRICT"):
        site.survey()


def test_skipping_triggers_is_refused_beside_a_users_trigger(site):
    fail_deletes(site, "xcom", "false", "RAISE 'no'")
    with pytest.raises(Refusal, match="would also skip obstruct on xcom"):
        site.survey(skip_fk_triggers=True)


def test_the_documented_privileges_are_enough_and_less_is_named(site):
    site.add_run("etl", 50, rich=True), site.add_run("etl", 1)
    user = f"cleaner{time.monotonic_ns()}"
    site.sql(f"CREATE ROLE {user} LOGIN PASSWORD 'x'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {user}")
    site.url = site.url.replace("postgres@", f"{user}:x@")
    with pytest.raises(Refusal, match="lacks DELETE on dag_run"):
        site.survey()
    site.sql(f"GRANT UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {user}")
    with pytest.raises(Refusal, match="needs a superuser"):
        site.survey(skip_fk_triggers=True)
    assert site.clean()["rows"]["dag_run"] == 1


@on("2.11", MYSQL)
def test_a_read_only_database_is_refused_before_any_log_goes(site):
    site.add_run("etl", 50), site.add_run("etl", 1)
    switch = f"ALTER DATABASE {site.url.rpartition('/')[2]} SET default_transaction_read_only"
    switch = "SET GLOBAL super_read_only = {0}, GLOBAL read_only = {0}" if site.dialect == "mysql" else switch + " = {}"
    site.sql(switch.format("on"))
    try:
        with pytest.raises(Refusal, match="read-only replica"):
            site.survey(check_mode=True)
    finally:
        site.sql(switch.format("off"))


@on("2.11 sqlite")
@pytest.mark.parametrize("name", ["airflow.db", "."])
def test_a_read_only_sqlite_file_or_folder_is_refused_before_any_log_goes(site, name):
    site.add_run("etl", 50), site.add_run("etl", 1)
    assert site.survey()["expired_runs"] == 1
    (site.home / name).chmod(0o555)
    with as_ordinary_user(site.home), pytest.raises(Refusal, match=f"{site.home / name} is read-only"):
        site.survey(check_mode=True)


@on("2.11")
def test_other_history_goes_by_its_own_age(site):
    old, fresh = site.add_run("etl", 50), site.add_run("etl", 1)
    site.sql("CREATE TABLE celery_taskmeta (id serial PRIMARY KEY, date_done timestamp)")
    for days, date in ((50, old["date"]), (51, ago(51)), (1, fresh["date"])):
        site.sql("INSERT INTO celery_taskmeta (date_done) VALUES (:when)", when=ago(days).replace(tzinfo=None))
        site.insert("session", session_id=str(days), expiry=ago(days).replace(tzinfo=None))
        site.insert("job", job_type="SchedulerJob", start_date=ago(99), latest_heartbeat=ago(days))
        site.insert("sla_miss", dag_id="etl", task_id="a", execution_date=date, timestamp=ago(days))
    site.insert("import_error", timestamp=ago(99))
    expected = {"celery_taskmeta": 2, "session": 2, "job": 2, "sla_miss": 2, "dag_run": 1, "task_instance": 1}
    assert site.clean()["rows"] == expected


@on("2.11", "3.4 sqlite", MYSQL)
def test_work_cut_into_the_smallest_slices_gives_the_same_result(site, monkeypatch):
    monkeypatch.setattr(pace, "FIRST_SLICE_SECONDS", 0)
    monkeypatch.setattr(pace, "SLICE_SECONDS", 0)
    history = History(dags=3, runs=150, days=60, tasks=4)
    history.write_rows(site.url), history.write_logs(site.logs)
    result = site.clean(before=history.cutoff(40).isoformat(), orphans=True)
    assert (result["rows"]["dag_run"], result["rows"]["log"] >= 960, result["logs"]) == (120, True, 480)


@on("2.11", "3.4")
def test_a_running_service_keeps_its_job_row_whatever_the_cutoff(site):
    alive, _ = (site.insert("job", state="running", latest_heartbeat=ago(days)) for days in (0.001, 2))
    site.clean(days=0)
    assert site.column("SELECT id FROM job") == [alive["id"]]


@on(MYSQL)
def test_the_documented_mysql_grant_is_enough(site):
    site.add_run("etl", 50, rich=True)
    fresh = site.add_run("etl", 1)
    site.sql("CREATE USER cleaner IDENTIFIED BY 'secret'")
    site.sql(f"GRANT SELECT, UPDATE, DELETE ON {site.url.rpartition('/')[2]}.* TO cleaner")
    site.url = site.url.replace("root@", "cleaner:secret@")
    assert site.survey()["expired_runs"] == 1
    assert site.clean()["rows"]["xcom"] == 1 and site.run_ids() == {fresh["id"]}


def test_batches_of_wide_runs_are_not_locked_in_vain(site, monkeypatch):
    monkeypatch.setattr(run_phase, "_MOST_TASKS", 100)
    History(dags=1, runs=200, days=100, tasks=10).write_rows(site.url)
    splits = []
    monkeypatch.setattr(run_phase, "_halves", lambda batch, halves=run_phase._halves: splits.append(1) or halves(batch))
    assert site.clean_rows(rows_only=True, connections=1)["rows"]["dag_run"] > 130
    assert len(splits) == 3  # the first batch of 20 runs, and its two halves
