"""Expressions, sorting and profiles agree with DuckDB's, nulls included."""

import json
import math
import random
import subprocess

import duckdb
import pytest
from conftest import ENGINE, PROGRAM
from pyarrow import parquet

EXPRESSIONS = """
i + j * 2 - 1; -i; i % nullable; x / 4; i / 8; x * y - i; x % 2.5; m + i; m * m; m - 0.125; m % 7; abs(m); abs(i); abs(x)
round(x); round(x, 2); round(j, -2); round(m, 1); floor(x); ceil(y); floor(m); ceil(m)
sqrt(abs(x)); exp(x / 50); ln(abs(y) + 1); pow(abs(x), 1.5); sin(y); cos(y * 1e15); asin(i / 10); atan2(x, y); radians(x)
least(i, j, 3); greatest(x, y); least(s, u); greatest(d, DATE '2000-06-01'); coalesce(i, j, -1); coalesce(s, u)
length(s); year(d); month(d); day(t); hour(t); d + 45; d - DATE '2000-01-01'
i < j; x >= i; m <> 2.5; s < u; s = 'abcdefghij'; d > '2000-06-01'; t <= TIMESTAMP '1999-01-01 12:00:00'; t > d; b = (i > 0)
b AND i > 0; b OR i > 0; NOT b; i IS NULL; s IS NOT NULL; i BETWEEN -2 AND j; x NOT BETWEEN y AND 10
i IN (1, 2, j); i NOT IN (1, NULL); s IN ('a', 'é'); s LIKE 'a%'; s LIKE '%c_e%'; s NOT LIKE '_'; s LIKE u
CASE WHEN b THEN i WHEN x > 0 THEN j END; CASE i WHEN 1 THEN 'one' WHEN 2 THEN s ELSE u END
""".replace("\n", ";")
EXPRESSIONS = [text.strip() for text in EXPRESSIONS.split(";") if text.strip()]
WORDS = ["a", "é", "abcdefghij", "abcdefghik", "abcdefgh", "a%", "Zebra", "_"]


def run(*arguments):
    command = [PROGRAM, *arguments, "--type=m=decimal(9,2)", f"--engine={ENGINE}"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """DuckDB's table `rows` has the same typed values."""
    dice, path = random.Random(1), tmp_path_factory.mktemp("duckdb") / "in.csv"

    def row(number):
        day = f"{dice.randint(1950, 2050)}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"
        numbers = [dice.randint(-9, 9), dice.randint(-5000, 5000), dice.randint(1, 4), dice.randint(-800, 800) / 8]
        numbers += [dice.gauss(0, 100), dice.randint(-99999, 99999) / 100]
        cells = [*numbers, *dice.choices(WORDS, k=2), dice.random() < 0.5, day, f"{day} {dice.randrange(24):02}:15:00"]
        return ",".join([str(number), *("" if dice.random() < 0.15 else str(cell) for cell in cells)])

    path.write_text("\n".join(["id,i,j,nullable,x,y,m,s,u,b,d,t", *map(row, range(2000))]), encoding="utf-8")
    duckdb.execute("CREATE OR REPLACE TABLE rows AS FROM read_csv(?, types = {'m': 'DECIMAL(9,2)'})", [str(path)])
    return path


def imported(source, *flags):
    run("import", source, "-o", source.with_suffix(".parquet"), *flags)
    return parquet.read_table(source.with_suffix(".parquet")).column(0).to_pylist()


def queried(query):
    return [row[0] for row in duckdb.execute(query).fetchall()]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression_has_duckdbs_values(source, expression):
    ours = imported(source, f"--derive=e = {expression}", "--select=e")
    for mine, theirs in zip(ours, queried(f"SELECT {expression} FROM rows ORDER BY id"), strict=True):
        assert mine == theirs or (isinstance(mine, float) and abs(mine - theirs) <= 4 * math.ulp(theirs))


@pytest.mark.parametrize("condition", ["b", "NOT (i > 0 OR s LIKE 'a%')", "i NOT IN (1, j)", "m > x AND d IS NULL"])
def test_a_filter_keeps_duckdbs_rows(source, condition):
    assert imported(source, "--where", condition) == queried(f"SELECT id FROM rows WHERE {condition} ORDER BY id")


@pytest.mark.parametrize("keys", ["s,x:desc", "m:desc", "b,d:desc,u", "t"])
def test_clustering_gives_duckdbs_order(source, keys):
    order = ", ".join(f"{key.replace(':', ' ')} NULLS LAST" for key in keys.split(","))
    assert imported(source, "--cluster-by", keys) == queried(f"SELECT id FROM rows ORDER BY {order}, id")


def test_stats_gives_duckdbs_figures(source):
    figures = {"count": "count(#)", "min": "min(#)", "max": "max(#)", "sum": "sum(#)", "mean": "avg(#)"}
    figures |= {"stddev": "stddev(#)", "p25": "quantile_cont(#::DOUBLE, 0.25)", "median": "median(#::DOUBLE)"}
    for column in json.loads(run("stats", source, "--format=json", "--select=i,j,x,y,m"))["columns"]:
        for name, aggregate in [*figures.items(), ("distinct", "count(DISTINCT #)")]:
            [exact] = queried(f"SELECT {aggregate.replace('#', column['name'])} FROM rows")
            assert column[name] == pytest.approx(float(exact), rel=0.02 if name in column["approximate"] else 1e-12)
