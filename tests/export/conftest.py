"""Real engines. Each turns a model and a Polars frame into probabilities and predictions."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from oddsmith.errors import InputError
from oddsmith.export.one_record.scorer import Scorer
from oddsmith.export.onnx import to_onnx
from oddsmith.export.pmml.document import to_pmml
from oddsmith.export.sql.query import to_sql

DATABASES = ["sqlite", "duckdb", "postgres"]
SQL_TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "BIGINT",
    pl.Int16: "SMALLINT",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP",
}


class Scored(NamedTuple):
    probabilities: np.ndarray
    """One column per score, and NaN in a row that has no result."""
    predictions: list

    @classmethod
    def of(cls, rows):
        """Each row is a dict of outputs."""
        names = [name for name in rows[0] if name.removeprefix("new_").startswith("probability")]
        prediction = "new_prediction" if "new_prediction" in rows[0] else "prediction"
        chances = np.array([[row[name] for name in names] for row in rows], float)
        return cls(chances, [row[prediction] for row in rows])


class Database:
    format = "sql"

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, frame, types=None, table="data"):
        """The column `row` keeps the rows' order."""
        frame = frame.with_row_index("row")
        declared = {
            name: SQL_TYPES.get(each.base_type(), "TEXT") for name, each in frame.schema.items()
        }
        declared |= {"row": "INTEGER"} | (types or {})
        columns = ", ".join(
            f'"{name.replace(chr(34), chr(34) * 2)}" {kind}' for name, kind in declared.items()
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        if self.dialect == "duckdb":  # It binds parameters very slowly.
            self.connection.from_arrow(frame.to_arrow()).insert_into(table)
            return
        rows = frame.with_columns(pl.selectors.temporal().cast(pl.String)).rows()
        marks = ", ".join(["%s" if self.dialect == "postgres" else "?"] * frame.width)
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def query(self, sql):
        cursor = self.connection.execute(sql)
        names = [column[0] for column in cursor.description]
        rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        return sorted(rows, key=lambda row: row["row"])

    def run(self, sql, frame, types=None):
        self.load(frame, types)
        return Scored.of(self.query(sql))

    def __call__(self, model, frame, types=None):
        return self.run(to_sql(model, dialect=self.dialect), frame, types)


@pytest.fixture(scope="session")
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection)


@pytest.fixture(scope="session")
def duckdb():
    import duckdb

    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        yield Database("duckdb", connection)


@pytest.fixture(scope="session")
def postgres():
    """A throwaway server that listens only on a socket in its own temporary folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if programs is None:
        pytest.skip("needs PostgreSQL: apt-get install postgresql")
    import psycopg

    # PostgreSQL refuses to run as root. A socket's path must be short, so tmp_path will not do.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs.parent / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--username=tester", "--auth=trust", "--no-sync", "-E", "UTF8", "--no-locale")
        settings = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "-t", "600", "-l", f"{folder}/log", "-o", settings)
        try:
            place = {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**place, autocommit=True) as connection:
                yield Database("postgres", connection)
        finally:
            run("pg_ctl", "stop", "-t", "600", "-m", "immediate")


def _in_days(frame):
    return frame.with_columns(pl.selectors.temporal().dt.epoch("us") / 864e8)


class Onnx:
    format = "onnx"

    def run(self, graph, frame):
        import onnx

        onnxruntime = pytest.importorskip("onnxruntime")

        onnx.checker.check_model(graph, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        frame, feeds = _in_days(frame), {}
        for each in session.get_inputs():
            if len(each.shape) == 2:
                feeds[each.name] = frame.to_numpy()
            elif each.type == "tensor(string)":
                feeds[each.name] = frame[each.name].cast(pl.String).fill_null("").to_numpy()
            else:
                feeds[each.name] = frame[each.name].cast(pl.Float64).to_numpy()
        chances, predictions = session.run(None, feeds)
        return Scored(chances.reshape(frame.height, -1), predictions.tolist())

    def __call__(self, model, frame):
        return self.run(to_onnx(model), frame)


@pytest.fixture(scope="session")
def onnx():
    return Onnx()


class Pmml:
    format = "pmml"

    def run(self, document, frame):
        import pypmml

        model = pypmml.Model.fromString(document)
        # pypmml rounds a data frame to ten digits on its way in, and takes JSON as it stands.
        rows = _in_days(frame).fill_nan(None).to_dicts()
        scored, names = json.loads(model.predict(json.dumps(rows))), model.outputNames
        return Scored.of([{name: row[name] for name in names} for row in scored])

    def __call__(self, model, frame):
        return self.run(to_pmml(model), frame)


@pytest.fixture(scope="session")
def pmml():
    if not shutil.which("java"):
        pytest.skip("needs Java: apt-get install default-jre-headless")
    import pypmml

    pypmml.PMMLContext.getOrCreate(java_opts=["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
    return Pmml()


@pytest.fixture(scope="session")
def scorer():
    def run(model, frame):
        score = Scorer(model)
        chances = np.full((frame.height, len(model.coef)), np.nan)
        for row, record in enumerate(frame.iter_rows(named=True)):
            try:
                result = score(record)
            except InputError:
                continue
            chances[row] = result if model.is_binary else list(result.values())
        return Scored(chances, None)

    return run


@pytest.fixture(params=DATABASES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[*DATABASES, "onnx", "pmml", "scorer"])
def engine(request):
    return request.getfixturevalue(request.param)
