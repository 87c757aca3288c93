//! Named matrices, lists of indices and one JSON header, as a safetensors file.

use std::collections::{BTreeMap, HashMap};

use burn::Tensor;
use ncnn_kernels::{Linalg, to_tensor, to_vec};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, error};

/// The one key of the file's metadata. With several, their order would change from run to run.
const KEY: &str = "ncnn";

/// What a file is, and the newest version of it that this build knows.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    content: T,
}

struct Stored {
    shape: [usize; 2],
    values: Vec<f32>,
}

#[derive(Default)]
pub(crate) struct Archive {
    matrices: BTreeMap<String, Stored>,
    indices: BTreeMap<String, Vec<u32>>,
    /// The constants of a model's architecture, which go into its header.
    pub(crate) architecture: serde_json::Value,
}

/// What a file's metadata says.
pub(crate) struct Header<T> {
    pub(crate) version: u32,
    pub(crate) content: T,
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::File(format!("the file is damaged, cut short or of another kind: {cause}"))
}

/// FNV-1a over words, which stays the same from release to release.
pub(crate) fn digest(words: impl Iterator<Item = u32>) -> u64 {
    let mix = |hash: u64, word| (hash ^ u64::from(word)).wrapping_mul(0x100_0000_01b3);
    words.fold(0xcbf2_9ce4_8422_2325, mix)
}

pub(crate) fn digest_of(values: &[f32]) -> u64 {
    digest(values.iter().map(|value| value.to_bits()))
}

impl Archive {
    pub(crate) fn put_values(&mut self, name: &str, values: Vec<f32>, columns: usize) {
        let shape = [values.len() / columns, columns];
        self.matrices.insert(name.to_owned(), Stored { shape, values });
    }

    pub(crate) fn put<B: Linalg>(&mut self, name: &str, tensor: &Tensor<B, 2>) {
        self.put_values(name, to_vec(tensor.clone()), tensor.dims()[1]);
    }

    pub(crate) fn put_list<B: Linalg>(&mut self, name: &str, tensors: &[Tensor<B, 2>]) {
        for (index, tensor) in tensors.iter().enumerate() {
            self.put(&format!("{name}.{index}"), tensor);
        }
    }

    pub(crate) fn shape(&self, name: &str) -> Result<[usize; 2], Error> {
        self.matrices
            .get(name)
            .map(|stored| stored.shape)
            .ok_or_else(|| damaged(format!("it lacks `{name}`")))
    }

    pub(crate) fn take_values(&mut self, name: &str, shape: [usize; 2]) -> Result<Vec<f32>, Error> {
        match (self.shape(name)?, self.matrices.remove(name)) {
            (found, Some(stored)) if found == shape => Ok(stored.values),
            (found, _) => Err(damaged(format!("`{name}` has the shape {found:?}, not {shape:?}"))),
        }
    }

    pub(crate) fn put_indices(&mut self, name: &str, indices: Vec<u32>) {
        self.indices.insert(name.to_owned(), indices);
    }

    pub(crate) fn take_indices(&mut self, name: &str) -> Result<Vec<u32>, Error> {
        self.indices.remove(name).ok_or_else(|| damaged(format!("it lacks `{name}`")))
    }

    /// FNV-1a over every value and index.
    pub(crate) fn digest(&self) -> u64 {
        let values = self.matrices.values().map(|stored| bytemuck::cast_slice(&stored.values));
        digest(values.chain(self.indices.values().map(Vec::as_slice)).flatten().copied())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.matrices.contains_key(name)
    }

    pub(crate) fn put_number(&mut self, name: &str, number: f32) {
        self.put_values(name, vec![number], 1);
    }

    pub(crate) fn take_number(&mut self, name: &str) -> Result<f32, Error> {
        Ok(self.take_values(name, [1, 1])?[0])
    }

    /// Says whether there was such a matrix.
    pub(crate) fn rename(&mut self, old: &str, new: String) -> bool {
        self.matrices.remove(old).map(|stored| self.matrices.insert(new, stored)).is_some()
    }

    /// A matrix in any shape, which the caller checks.
    pub(crate) fn take_any<B: Linalg>(
        &mut self,
        name: &str,
        device: &B::Device,
    ) -> Result<Tensor<B, 2>, Error> {
        self.take(name, self.shape(name)?, device)
    }

    pub(crate) fn take<B: Linalg>(
        &mut self,
        name: &str,
        shape: [usize; 2],
        device: &B::Device,
    ) -> Result<Tensor<B, 2>, Error> {
        Ok(to_tensor(self.take_values(name, shape)?, shape, device))
    }

    /// A list in any shapes, which the caller checks.
    pub(crate) fn take_list<B: Linalg>(
        &mut self,
        name: &str,
        device: &B::Device,
    ) -> Vec<Tensor<B, 2>> {
        (0..).map_while(|index| self.take_any(&format!("{name}.{index}"), device).ok()).collect()
    }

    pub(crate) fn to_bytes(&self, format: Format, content: impl Serialize) -> Vec<u8> {
        let envelope =
            Envelope { format: format.name.to_owned(), version: format.version, content };
        let header = serde_json::to_string(&envelope).expect("settings serialise as JSON");
        let views = self.matrices.iter().map(|(name, Stored { shape, values })| {
            let view = TensorView::new(Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values));
            (name, view.expect("the values fill their shape"))
        });
        let lists = self.indices.iter().map(|(name, list)| {
            let view = TensorView::new(Dtype::U32, vec![list.len()], bytemuck::cast_slice(list));
            (name, view.expect("the indices fill their shape"))
        });
        safetensors::serialize(views.chain(lists), Some(HashMap::from([(KEY.to_owned(), header)])))
            .expect("the header is short")
    }

    pub(crate) fn header<T: DeserializeOwned>(
        format: Format,
        bytes: &[u8],
    ) -> Result<Header<T>, Error> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|keys| keys.get(KEY));
        let envelope: Envelope<serde_json::Value> =
            serde_json::from_str(header.ok_or_else(|| damaged("ncnn did not write it"))?)
                .map_err(damaged)?;
        if envelope.format != format.name {
            return Err(damaged(format!("it is {:?}, not {:?}", envelope.format, format.name)));
        }
        if !(1..=format.version).contains(&envelope.version) {
            return Err(Error::File(format!(
                "the file has format version {}, and this build reads up to {}; upgrade ncnn",
                envelope.version, format.version
            )));
        }
        let content = serde_json::from_value(envelope.content).map_err(damaged)?;
        Ok(Header { version: envelope.version, content })
    }

    pub(crate) fn from_bytes<T: DeserializeOwned>(
        format: Format,
        bytes: &[u8],
    ) -> Result<(Header<T>, Self), Error> {
        let header = Self::header(format, bytes)?;
        let mut archive = Self::default();
        for (name, view) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
            if view.dtype() == Dtype::U32 {
                archive.put_indices(name, bytemuck::pod_collect_to_vec(view.data()));
                continue;
            }
            let (Dtype::F32, &[(1..), columns @ (1..)]) = (view.dtype(), view.shape()) else {
                return Err(damaged(format!("`{name}` is not a matrix of f32")));
            };
            let values = bytemuck::pod_collect_to_vec(view.data());
            error::rows("weights", &values, columns).map_err(damaged)?;
            archive.put_values(name, values, columns);
        }
        Ok((header, archive))
    }
}
