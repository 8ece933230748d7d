//! The columns that a dataset has, and changes to them.

use super::*;

#[test]
fn a_stored_column_takes_another_type_if_no_value_changes() {
    for format in ["--format=parquet", "--format=arrow", "--format=arrow-stream"] {
        on_both_engines(|nights| {
            nights.deliver("a.csv", "k,n,d\n1,1,2024-01-31\n2,,\n");
            nights.gives(&["--mode=create", "--partition-by=k", "--unique=n", format], "1|1|2024-01-31 2|∅|∅");
            nights.deliver("b.csv", "k,n,d\n1,2.5,\n");
            nights.stops(&[], 1, "pass --type n=float64 to change the stored column too");
            nights.stops(&["--type=n=float64", "--type=d=int64"], 2, "would change the stored value \"2024-01-31\"");
            assert!(nights.gives(&["--type=n=float64", "--dry-run"], "1|1|2024-01-31 2|∅|∅").contains("would change"));
            let said = nights.gives(&["--type=n=float64"], "1|1.0|2024-01-31 1|2.5|∅ 2|∅|∅");
            assert!(said.contains("changes \"n\" from int64 to float64"), "{said}");
            nights.stops(&["--type=n=int64"], 2, "would change the stored value \"2.5\"");
            // The stored keys are compared in the new type.
            nights.deliver("c.csv", "k,n,d\n1,2.50,\n");
            nights.stops(&["--type=n=decimal(9,2)"], 1, "in a row that the dataset has");
            nights.remove("c.csv");
            let flags = ["--type=n=decimal(9,2)", "--type=d=timestamp"];
            nights.gives(&flags, "1|1.00|2024-01-31T00:00:00 1|2.50|∅ 2|∅|∅");
            nights.stops(&["--type=d=timestamptz"], 2, "would change the stored value");
            nights.stops(&["--type=n=string"], 2, "since it is a key");
            nights.gives(&["--type=n=string", "--forget-options"], "1|1.00|2024-01-31T00:00:00 1|2.50|∅ 2|∅|∅");
            let schemas = nights
                .folder
                .files_in("lake")
                .into_iter()
                .map(|part| read(&nights.folder.path("lake").join(part)).schema());
            assert!(schemas.into_iter().all(|schema| *schema.field(0).data_type() == arrow::datatypes::DataType::Utf8));
        });
    }
}

#[test]
fn no_new_type_may_round_a_stored_value() {
    let cases = [
        ("int64", "9007199254740993", "float64"),
        ("int64", "300", "int8"),
        ("int64", "1", "bool"),
        ("float64", "0.123456789", "float32"),
        ("float64", "0.125", "decimal(9,2)"),
        ("decimal(38,20)", "0.10000000000000000001", "float64"),
        ("float64", "0.1", "float32"),
        ("string", "1.234", "float64"),
        ("timestamp", "2024-01-31 10:00:00.000001", "timestamp_ms"),
    ];
    for (stored, value, wanted) in cases {
        on_both_engines(|nights| {
            nights.deliver("a.csv", format!("n\n{value}\n"));
            assert_eq!(nights.run(&[&format!("--type=n={stored}")]).status, 0);
            nights.stops(&[&format!("--type=n={wanted}")], 2, "would change the stored value");
        });
    }
}

#[test]
fn a_column_that_never_had_a_value_takes_the_type_of_its_first() {
    for format in ["--format=parquet", "--format=arrow"] {
        on_both_engines(|nights| {
            nights.deliver("a.csv", "n,late,text,declared\n1,,x,\n");
            nights.gives(&["--mode=create", "--type=declared=string", format], "1|∅|x|∅");
            nights.deliver("b.csv", "n\n2\n");
            nights.gives(&[], "1|∅|x|∅ 2|∅|∅|∅");
            nights.deliver("c.csv", "n,late,text,declared\n3,1.50,1.50,1.50\n");
            nights.gives(&[], "1|∅|x|∅ 2|∅|∅|∅ 3|1.5|1.50|1.50");
            nights.deliver("d.csv", "n,late\n4,soon\n");
            nights.stops(&[], 1, "expected float64, as in the dataset");
        });
    }
}

#[test]
fn the_partitions_columns_can_be_in_the_files_too() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "k,n\nx,1\ny,2\n");
        nights.stops(&["--keep-partition-columns"], 2, "for a new dataset that has partitions");
        nights.gives(&["--partition-by=k", "--keep-partition-columns", "--unique=k,n"], "x|x|1 y|y|2");
        nights.deliver("b.csv", "n,k\n3,x\n");
        nights.gives(&[], "x|x|1 x|x|3 y|y|2");
        nights.deliver("c.csv", "n,k\n2,y\n");
        nights.stops(&[], 1, "in a row that the dataset has");
    });
}

#[test]
fn what_rewrites_rows_needs_a_delta_table() {
    on_both_engines(|nights| {
        nights.deliver("a.csv", "n\n1\n");
        nights.gives(&["--source-column=file", "--drop=file"], "1");
        nights.stops(&["--upsert=n"], 2, "--upsert needs a Delta table");
        nights.stops(&["--on-changed=replace"], 2, "--on-changed replace needs a Delta table");
        let run = nights.folder.run_on(csvgpu::testing::Gpu::Emulated, &["compact", "@lake"]);
        assert!(run.status == 2 && run.stderr.contains("compacting needs a Delta table"), "{run:?}");
    });
}

#[test]
fn a_widened_column_still_refuses_what_it_would_change_unless_it_was_declared() {
    for (first, is_declared) in [(&[][..], false), (&["--type=v=int32"], true)] {
        on_both_engines(|nights| {
            nights.deliver("1.csv", "v\n1\n");
            nights.gives(first, "1");
            nights.deliver("2.csv", "v\n1.5\n");
            nights.gives(&["--type=v=float64"], "1.0 1.5");
            nights.deliver("3.csv", "v\n007\n");
            if !is_declared {
                nights.stops(&[], 1, "007");
            }
            nights.gives(if is_declared { &[] } else { &["--type=v=float64"] }, "1.0 1.5 7.0");
        });
    }
}
