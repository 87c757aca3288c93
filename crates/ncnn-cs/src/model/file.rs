//! A model as a safetensors file.

use ncnn_kernels::{Kernels, checked};
use serde::{Deserialize, Serialize};

use super::migrate;
use super::trained::{Model, Origin};
use crate::archive::{Archive, Format};
use crate::learning::guard::{Guard, Limits};
use crate::method::Kind;
use crate::operator::{self, Stored};
use crate::{Error, Method, Sensing, Shape};

const FORMAT: Format = Format { name: "ncnn-cs model", version: 4 };

#[derive(Serialize, Deserialize)]
struct Header {
    shape: Shape,
    #[serde(default)]
    operator: Stored,
    #[serde(default)]
    is_complex: bool,
    noise_std: f32,
    method: Method,
    /// The method's own constants.
    #[serde(default)]
    architecture: serde_json::Value,
    origin: Option<Origin>,
    guard: Option<Limits>,
}

/// A file, brought up to the current format.
struct Opened {
    header: Header,
    sensing: Sensing,
    /// All but the operator's tensors.
    archive: Archive,
}

fn open(bytes: &[u8]) -> Result<Opened, Error> {
    let (stored, mut archive) = Archive::from_bytes::<Header>(FORMAT, bytes)?;
    let mut header = stored.content;
    archive.architecture = header.architecture.take();
    migrate::to_current(&mut archive, stored.version)?;
    let kind = operator::Kind::load(header.operator, &mut archive, header.shape)?;
    let mut sensing = Sensing::new(kind).with_noise_std(header.noise_std)?;
    if header.is_complex {
        sensing = sensing.with_complex_readings()?;
    }
    Ok(Opened { header, sensing, archive })
}

impl Origin {
    /// What a [`Model`]'s bytes say, without reading its tensors.
    pub fn of_model(bytes: &[u8]) -> Result<Option<Self>, Error> {
        Ok(Archive::header::<Header>(FORMAT, bytes)?.content.origin)
    }
}

impl Sensing {
    /// The operator and the noise in a [`Model`]'s bytes, without preparing its decoder.
    pub fn of_model(bytes: &[u8]) -> Result<Self, Error> {
        Ok(open(bytes)?.sensing)
    }
}

impl<B: Kernels> Model<B> {
    /// The model as a safetensors file, which any backend can load.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut archive = Archive::default();
        let operator = self.sensing.save(&mut archive);
        self.guard.iter().for_each(|guard| guard.save(&mut archive));
        self.weights.save(&mut archive);
        let header = Header {
            shape: self.sensing.shape(),
            operator,
            is_complex: self.sensing.is_complex(),
            noise_std: self.sensing.noise_std(),
            method: self.method.clone(),
            architecture: archive.architecture.take(),
            origin: self.origin,
            guard: self.guard.as_ref().map(|guard| guard.limits),
        };
        archive.to_bytes(FORMAT, header)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, and checks every shape.
    pub fn from_bytes(bytes: &[u8], device: &B::Device) -> Result<Self, Error> {
        Self::load(open(bytes)?, device)
    }

    /// The same model for images of another size. Only a model of blocks has one.
    pub fn for_shape(&self, shape: Shape, device: &B::Device) -> Result<Self, Error> {
        let sensing = self.sensing.for_shape(shape)?;
        Self::load(Opened { sensing, ..open(&self.to_bytes())? }, device)
    }

    fn load(
        Opened { header, sensing, mut archive }: Opened,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let measurements = sensing.measurements();
        header.method.check(Some(measurements))?;
        let Kind::Learner(learner) = header.method.kind::<B>() else {
            return Err(Error::File("the file's method is not a learned one".into()));
        };
        let weights = checked::<B, _>(device, || learner.load(&mut archive, &sensing, device))??;
        let guard = header.guard.map(|limits| Guard::load(&mut archive, limits, measurements));
        Ok(Self::new(sensing, header.method, header.origin, guard.transpose()?, weights))
    }
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;

    use super::*;
    use crate::{Decoder, Screening};

    const STORED: &[u8] = include_bytes!("../../../../tests/stored/unrolled-2.safetensors");

    fn load(bytes: &[u8]) -> Model<Flex> {
        Model::from_bytes(bytes, &Default::default()).unwrap()
    }

    #[test]
    fn a_model_with_no_guard_is_saved_and_takes_any_readings() {
        let mut model = load(STORED);
        let wild = Vec::from_iter((0..model.sensing.measurements()).map(|at| 1e3 * at as f32));
        let objection = |model: &Model<Flex>| {
            let mut screening = Screening::default();
            assert_eq!(model.screen(&wild, &mut screening).unwrap(), model.recover(&wild).unwrap());
            screening.objection()
        };
        assert!(objection(&model).is_some());
        model.guard = None;
        let model = load(&model.to_bytes());
        assert_eq!((objection(&model), model.gain(&wild).unwrap()), (None, 1.0));
    }
}
