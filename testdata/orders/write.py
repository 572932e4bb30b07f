"""Writes one made-up table in each format, as pandas does. It needs pyarrow and XlsxWriter."""
import datetime
import decimal
import os
import sqlite3

import numpy
import pandas
import pyarrow
import pyarrow.parquet

os.chdir(os.path.dirname(os.path.abspath(__file__)))
rng, n = numpy.random.default_rng(1), 60
table = pandas.DataFrame({
    "order": [f"={i:03d}-{rng.integers(1000)}X" for i in range(n)],
    "weight": rng.uniform(1, 9, n).round(3),
    "items": pandas.array([None if i % 11 == 3 else rng.integers(1, 2000) for i in range(n)], "Int64"),
    "town": pandas.Categorical(rng.choice(["Köln", "York", "Bath", None], n)),
    "zip": rng.choice(["01929", "10115", "00501"], n),
    "member": rng.random(n) < 0.5,
    "day": pandas.Timestamp("1965-01-01") + pandas.to_timedelta(rng.integers(20000, size=n), "D"),
    "placed_at": pandas.Timestamp("2024-01-01") + pandas.to_timedelta(rng.integers(10**7, size=n), "s"),
    "slot": [datetime.time(rng.integers(24), rng.integers(60)) for _ in range(n)],
    "extras": [[str(tag) for tag in rng.permutation(["gift wrap", "fragile", "cold", "heavy"])[:rng.integers(4)]] for _ in range(n)],
})
table["late"] = table.weight + 3 * table.member > 6
table.to_csv("orders.csv", index=False)
table.to_parquet("orders.parquet")
table.to_excel("orders.xlsx", index=False, engine="xlsxwriter", engine_kwargs={"options": {"strings_to_formulas": False}})
table.to_json("orders.jsonl", orient="records", lines=True, date_format="epoch")  # with times in milliseconds
database = sqlite3.connect(":memory:")
table.assign(extras=table.extras.astype(str)).to_sql("orders", database, index=False, dtype={"member": "BOOLEAN", "late": "BOOLEAN"})
with open("orders.sql", "w") as dump:
    dump.write("\n".join(database.iterdump()) + "\n")

# Parquet's other types, under an index that is not a range.
types = pyarrow.Table.from_pandas(pandas.DataFrame({
    "big": numpy.array([2**64 - 1, 1], "uint64"),
    "small": numpy.array([-3, 4], "int8"),
    "half": numpy.array([0.5, numpy.nan], "float16"),
    "single": numpy.array([0.1, 2], "float32"),
    "money": [decimal.Decimal("-12.50"), None],
    "date": [datetime.date(1969, 12, 31), None],
    "zoned": pandas.to_datetime(["2024-01-31 10:00:00.25", None]).tz_localize("Europe/Berlin"),
    "took": pandas.to_timedelta(["90min", None]),
    "place": [{"town": " York ", "floor": 2}, None],
    "list": [[1, 2], None],
    "raw": [b"\xff\x00", b""],
}, index=[7, 3]))
pyarrow.parquet.write_table(types, "types.parquet", compression="zstd", row_group_size=1)
