"""Expressions, sorting, duplicates and profiles agree with DuckDB's on both engines, nulls included."""

import json
import math
import random
import subprocess

import duckdb
import pytest
from conftest import GPU_PROGRAM, PROGRAM
from pyarrow import parquet

EXPRESSIONS = """
i + j * 2 - 1; -i; i % nullable; x / 4; i / 8; x * y - i; x % 2.5; m + i; m * m; m - 0.125; m % 7; abs(m); abs(i); abs(x)
round(y, 3); round(j / 200, 2); round(j / 20, 1); round(y * 1e13, 2); round(y * 1e300, 20); round(y, -1); round(2.675, 2) + 0e0; round(j * 1.005, 2) + 0e0
floor(j * 0.1 - 0.3) + 0e0
round(x); round(x, 2); round(j, -2); round(m, 1); floor(x); ceil(y); floor(m); ceil(m)
sqrt(abs(x)); exp(x / 50); ln(abs(y) + 1); pow(abs(x), 1.5); sin(y); cos(y * 1e15); asin(i / 10); atan2(x, y); radians(x)
least(i, j, 3); greatest(x, y); least(s, u); greatest(d, DATE '2000-06-01'); coalesce(i, j, -1); coalesce(s, u)
length(s); year(d); month(d); day(t); hour(t); d + 45; d - DATE '2000-01-01'
i < j; x >= i; m <> 2.5; s < u; s = 'abcdefghij'; d > '2000-06-01'; t <= TIMESTAMP '1999-01-01 12:00:00'; t > d; b = (i > 0)
b AND i > 0; b OR i > 0; NOT b; i IS NULL; s IS NOT NULL; i BETWEEN -2 AND j; x NOT BETWEEN y AND 10
i IN (1, 2, j); i NOT IN (1, NULL); s IN ('a', 'é'); s LIKE 'a%'; s LIKE '%c_e%'; s NOT LIKE '_'; s LIKE u
CASE WHEN b THEN i WHEN x > 0 THEN j END; CASE i WHEN 1 THEN 'one' WHEN 2 THEN s ELSE u END
lower(s); upper(s); trim(s); ltrim(s, 'a_'); rtrim(s, u); substr(s, i); substr(s, i, nullable - 2); left(s, i); right(s, i)
split_part(s, 'b', i % 3); split_part(s, '', i); replace(s, 'b', u); s || u; concat(s, i, x, y, m, b, d, t); nullif(s, u)
starts_with(s, u); ends_with(s, 'ij'); contains(s, u); s ILIKE 'z%'; s ILIKE u; minute(t); second(t); nullif(i, 0)
regexp_matches(s, '^[a-z]+$'); regexp_matches(s, '\\w\\b\\W'); regexp_matches(s, 'É|z', 'i')
regexp_extract(s, '[a-c]+'); regexp_extract(s, '(.)(b|c)+?', 2); regexp_extract(s, '(z|é)(\\w*)$', 1, 'i')
regexp_extract(t::varchar, '(?:(\\d+)-)*', 1); regexp_extract(s, '\\b(x{3}|a)|(-)', 2); regexp_extract(s, '^|a')
strptime(d::varchar, '%Y-%m-%d'); try_strptime(i || '/' || nullable || '/69', '%d/%m/%y'); try_strptime(t::varchar, '%Y-%m-%d')
try_strptime(i || ':' || nullable, '%H:%M'); try_strptime(i || '  March', '%d %B')
date_trunc('year', d); date_trunc('quarter', t); date_trunc('month', t); date_trunc('week', d); date_trunc('hour', t)
CAST(j AS SMALLINT); TRY_CAST(j AS TINYINT); CAST(x AS DECIMAL(9,3)); CAST(m AS DOUBLE); CAST(t AS DATE); CAST(b AS INT)
CAST(d AS TIMESTAMP); CAST(y * 1e15 AS VARCHAR); CAST(CAST(y AS VARCHAR) AS DOUBLE); TRY_CAST(s AS INTEGER)
""".replace("\n", ";")
EXPRESSIONS = [text.strip() for text in EXPRESSIONS.split(";") if text.strip()]
WORDS = ["a", "é", "abcdefghij", "abcdefghik", "abcdefgh", "a%", "Zebra", "_", " Éßb ", "ΟΔΟΣ-b-b", "x" * 40, "x" * 41]
SPILLING = ["--hold-size=30kB", "--chunk-size=8kB"]


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def run(request):
    def run(*arguments):
        program = GPU_PROGRAM if request.param == "gpu" else PROGRAM
        command = [program, *arguments, "--type=m=decimal(9,2)", "--no-trim", f"--engine={request.param}"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """DuckDB's table `rows` has the same typed values."""
    dice, path = random.Random(1), tmp_path_factory.mktemp("duckdb") / "in.csv"

    def row(number):
        day = f"{dice.randint(1950, 2050)}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"
        numbers = [dice.randint(-9, 9), dice.randint(-5000, 5000), dice.randint(1, 4), dice.randint(-800, 800) / 8]
        numbers += [dice.gauss(0, 100), dice.randint(-99999, 99999) / 100]
        cells = [*numbers, *dice.choices(WORDS, k=2), dice.random() < 0.5, day, f"{day} {dice.randrange(24):02}:15:07"]
        cells.append(dice.choice([math.nan, math.inf, -0.0, 0.0, 1.5]))
        return ",".join([str(number), *("" if dice.random() < 0.15 else str(cell) for cell in cells)])

    path.write_text("\n".join(["id,i,j,nullable,x,y,m,s,u,b,d,t,odd", *map(row, range(2000))]), encoding="utf-8")
    duckdb.execute("CREATE OR REPLACE TABLE rows AS FROM read_csv(?, types = {'m': 'DECIMAL(9,2)'})", [str(path)])
    return path


def imported(run, source, *flags):
    run("import", source, "-o", source.with_suffix(".parquet"), *flags)
    return parquet.read_table(source.with_suffix(".parquet")).column(0).to_pylist()


def queried(query):
    return [row[0] for row in duckdb.execute(query).fetchall()]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression_has_duckdbs_values(run, source, expression):
    ours = imported(run, source, f"--derive=e = {expression}", "--select=e")
    for mine, theirs in zip(ours, queried(f"SELECT {expression} FROM rows ORDER BY id"), strict=True):
        assert mine == theirs or (isinstance(mine, float) and abs(mine - theirs) <= 4 * math.ulp(theirs))


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/New_York", "Australia/Lord_Howe"])
def test_expressions_have_duckdbs_values_in_a_zone(run, source, zone):
    parts = ["z", "z::date", "z::timestamp", "hour(z)", "z > d", "z >= '2000-01-01'", "date_trunc('day', z)"]
    parts += ["date_trunc('month', z)", "date_trunc('hour', z)", "d::timestamptz", "(t::varchar)::timestamptz"]
    text = " || ' ' || ".join(parts).replace("z > d", "(z > d)").replace("z >= '2000-01-01'", "(z >= '2000-01-01')")
    flags = ["--type=t=timestamp", f"--timezone={zone}", "--dst=later", "--derive=z = t::timestamptz"]
    with duckdb.cursor() as zoned:
        zoned.execute(f"SET TimeZone = '{zone}'")
        theirs = zoned.execute(f"SELECT {text} FROM (SELECT *, t::timestamptz z FROM rows) ORDER BY id").fetchall()
    assert imported(run, source, *flags, f"--derive=e = {text}", "--select=e") == [row[0] for row in theirs]


@pytest.mark.parametrize("condition", ["b", "NOT (i > 0 OR s LIKE 'a%')", "i NOT IN (1, j)", "m > x AND d IS NULL"])
def test_a_filter_keeps_duckdbs_rows(run, source, condition):
    assert imported(run, source, "--where", condition) == queried(f"SELECT id FROM rows WHERE {condition} ORDER BY id")


@pytest.mark.parametrize("keys", ["s,x:desc", "m:desc", "b,d:desc,u", "t", "odd:desc,s:desc"])
@pytest.mark.parametrize("flags", [["--cluster-by"], ["--sort-by"], [*SPILLING, "--sort-by"]])
def test_sorting_gives_duckdbs_order(run, source, flags, keys):
    order = ", ".join(f"{key.replace(':', ' ')} NULLS LAST" for key in keys.split(","))
    assert imported(run, source, *flags, keys) == queried(f"SELECT id FROM rows ORDER BY {order}, id")


@pytest.mark.parametrize("keys", ["s,u", "odd,i", "b", "t"])
@pytest.mark.parametrize("flags", [[], SPILLING, [*SPILLING, "--keep=last"]])
def test_deduplicating_keeps_duckdbs_rows(run, source, flags, keys):
    kept = "max(id)" if "--keep=last" in flags else "min(id)"
    assert imported(run, source, *flags, "--dedupe", keys) == queried(
        f"SELECT {kept} FROM rows GROUP BY {keys} ORDER BY 1"
    )


def test_stats_gives_duckdbs_figures(run, source):
    figures = {"count": "count(#)", "min": "min(#)", "max": "max(#)", "sum": "sum(#)", "mean": "avg(#)"}
    figures |= {"stddev": "stddev(#)", "p25": "quantile_cont(#::DOUBLE, 0.25)", "median": "median(#::DOUBLE)"}
    for column in json.loads(run("stats", source, "--format=json", "--select=i,j,x,y,m"))["columns"]:
        for name, aggregate in [*figures.items(), ("distinct", "count(DISTINCT #)")]:
            [exact] = queried(f"SELECT {aggregate.replace('#', column['name'])} FROM rows")
            assert column[name] == pytest.approx(float(exact), rel=0.02 if name in column["approximate"] else 1e-12)
