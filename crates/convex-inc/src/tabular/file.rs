//! The model file: 16 bytes that name it, the version and the header's length as little-endian
//! `u32`, a JSON header, and then as little-endian `f32` the output weights, each neuron's weights,
//! and each local neuron.

use serde::{Deserialize, Serialize};

use super::Model;
use super::schema::Schema;
use crate::bump::Bump;
use crate::regressor::Network;
use crate::scaling::Scaling;
use crate::{Activation, Error, Regressor};

const MAGIC: &[u8; 16] = b"convex-inc model";
pub(super) const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Header {
    schema: Schema,
    scaling: Scaling,
    activation: Activation,
    neurons: usize,
    bumps: usize,
}

impl Model {
    /// The model as one file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Regressor { scaling, network } = &self.regressor;
        let header = Header {
            schema: self.schema.clone(),
            scaling: scaling.clone(),
            activation: network.activation,
            neurons: network.mix.len(),
            bumps: network.bumps.len(),
        };
        let header = serde_json::to_vec(&header).expect("the header serialises as JSON");
        let mut bytes =
            [MAGIC, &self.version.to_le_bytes()[..], &(header.len() as u32).to_le_bytes(), &header]
                .concat();
        bytes.extend(
            network
                .mix
                .iter()
                .chain(&network.weights)
                .copied()
                .chain(network.bumps.iter().flat_map(|bump| bump.to_values()))
                .flat_map(f32::to_le_bytes),
        );
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, and checks that its parts fit together.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let damaged = || Error::File("the model is damaged or cut short".to_owned());
        let rest = bytes
            .strip_prefix(MAGIC)
            .ok_or_else(|| Error::File("this is not a regression model".to_owned()))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            return Err(Error::File(format!(
                "the model has format version {version}, and this build reads up to {VERSION}; upgrade it"
            )));
        }
        let (length, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let (header, rest) =
            rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or_else(damaged)?;
        let Header { schema, scaling, activation, neurons, bumps } =
            serde_json::from_slice(header).map_err(|_| damaged())?;
        let mut mix: Vec<_> =
            rest.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
        let whole = neurons > 0
            && neurons
                .saturating_mul(4 * (scaling.width() + 1))
                .saturating_add(bumps.saturating_mul(4 * Bump::VALUES))
                == rest.len()
            && mix.iter().all(|weight| weight.is_finite())
            && scaling.columns == schema.width()
            && scaling.features.iter().all(|feature| feature.column < scaling.columns);
        if !whole {
            return Err(damaged());
        }
        let bumps: Vec<_> = mix
            .split_off(neurons * (scaling.width() + 1))
            .as_chunks()
            .0
            .iter()
            .map(Bump::from_values)
            .collect();
        if bumps.iter().flat_map(|bump| bump.axes).any(|axis| axis.feature >= scaling.width()) {
            return Err(damaged());
        }
        let weights = mix.split_off(neurons);
        Ok(Self {
            version,
            schema,
            regressor: Regressor { scaling, network: Network { activation, weights, mix, bumps } },
        })
    }
}
