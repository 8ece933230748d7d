//! The footer's list of `SchemaElement`s. The `parquet` crate has chosen each column's types.

use super::thrift::CompactWriter;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

const OPTIONAL: usize = 1;

pub fn write(footer: &mut CompactWriter, id: u8, schema: &SchemaDescriptor) {
    footer.begin_structs(id, 1 + schema.num_columns());
    footer.push_struct(|root| {
        root.binary(4, schema.name().as_bytes());
        root.i32(5, schema.num_columns()); // num_children
    });
    for column in schema.columns() {
        footer.push_struct(|element| write_column(element, column));
    }
}

fn write_column(element: &mut CompactWriter, column: &ColumnDescriptor) {
    element.i32(1, column.physical_type() as usize);
    if column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY {
        element.i32(2, column.type_length() as usize);
    }
    element.i32(3, OPTIONAL);
    element.binary(4, column.name().as_bytes());
    if column.converted_type() != ConvertedType::NONE {
        element.i32(6, column.converted_type() as usize);
    }
    if column.converted_type() == ConvertedType::DECIMAL {
        element.i32(7, column.type_scale() as usize);
        element.i32(8, column.type_precision() as usize);
    }
    if let Some(logical) = column.logical_type_ref() {
        element.nested(10, |union| write_logical_type(union, logical));
    }
}

fn write_logical_type(union: &mut CompactWriter, logical: &LogicalType) {
    match logical {
        LogicalType::String => union.nested(1, |_| {}),
        LogicalType::Decimal(decimal) => union.nested(5, |fields| {
            fields.i32(1, decimal.scale as usize);
            fields.i32(2, decimal.precision as usize);
        }),
        LogicalType::Date => union.nested(6, |_| {}),
        LogicalType::Time(time) => union.nested(7, |fields| write_time(fields, time.is_adjusted_to_u_t_c, time.unit)),
        LogicalType::Timestamp(time) => {
            union.nested(8, |fields| write_time(fields, time.is_adjusted_to_u_t_c, time.unit));
        }
        LogicalType::Integer(integer) => union.nested(10, |fields| {
            fields.i8(1, integer.bit_width);
            fields.bool(2, integer.is_signed);
        }),
        other => unreachable!("no column is of type {other:?}"),
    }
}

fn write_time(fields: &mut CompactWriter, is_utc: bool, unit: TimeUnit) {
    let unit = match unit {
        TimeUnit::MILLIS => 1,
        TimeUnit::MICROS => 2,
        TimeUnit::NANOS => 3,
    };
    fields.bool(1, is_utc);
    fields.nested(2, |union| union.nested(unit, |_| {}));
}
