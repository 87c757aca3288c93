//! A TOML value as a deserializer with any type of error. The `toml` crate's own keeps only a message.

use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error, IntoDeserializer, Unexpected, Visitor};
use toml::{Table, Value};

/// Reads `table` as a `T`. Inside a `Deserialize` of your own, this lets a fault keep its kind.
pub fn deserialize<T: DeserializeOwned, E: Error>(table: Table) -> Result<T, E> {
    T::deserialize(Node::new(table.into()))
}

pub(super) struct Node<E>(Value, PhantomData<E>);

impl<E: Error> Node<E> {
    pub(super) fn new(value: Value) -> Self {
        Self(value, PhantomData)
    }

    fn entries<'de>(table: Table) -> MapDeserializer<'de, impl Iterator<Item = (String, Self)>, E> {
        MapDeserializer::new(table.into_iter().map(|(key, value)| (key, Self::new(value))))
    }
}

impl<E: Error> IntoDeserializer<'_, E> for Node<E> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de, E: Error> Deserializer<'de> for Node<E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match self.0 {
            Value::String(text) => visitor.visit_string(text),
            Value::Integer(number) => visitor.visit_i64(number),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Boolean(switch) => visitor.visit_bool(switch),
            Value::Datetime(date) => visitor.visit_string(date.to_string()),
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Self::new)).deserialize_any(visitor)
            }
            Value::Table(table) => Self::entries(table).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, E> {
        match self.0 {
            Value::Table(_) => self.deserialize_any(visitor),
            other => Err(E::invalid_type(Unexpected::Other(&other.to_string()), &"a table")),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, E> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(name.into_deserializer()),
            Value::Table(table) if table.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Self::entries(table)))
            }
            other => Err(E::unknown_variant(&other.to_string(), variants)),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}
