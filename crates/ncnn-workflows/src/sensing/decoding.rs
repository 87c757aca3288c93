//! Recovering batches of readings, grey or in colour, and judging the result.

use ncnn_cs::{Colour, Decoder, Levels, Method, Model, Recovery, Screening, Sensing};
use ncnn_kernels::Kernels;

/// A solver has failed if its images leave this share of the readings' energy unexplained.
const MOST_UNEXPLAINED: f64 = 0.25;
/// No real image explains the readings of one with a phase, of which this share is worth a warning.
const SIGN_OF_PHASE: f64 = 0.01;

type Result<T> = std::result::Result<T, ncnn_cs::Error>;

/// A decoder that keeps count of how far its images can be trusted. In colour, the luminance is judged.
pub(super) trait Judged {
    fn recover(&mut self, measured: &[f32]) -> Result<Recovery>;

    /// The levels that images usually have, and whether lower ones are brighter.
    fn scale(&self) -> (Levels, bool);

    /// Why the images cannot be trusted, if they cannot.
    fn objection(&self) -> Option<String>;

    /// What else the user should know.
    fn warnings(&self) -> Vec<String>;
}

pub(super) struct WithModel<'a, B: Kernels> {
    model: &'a Model<B>,
    is_colour: bool,
    gain: f32,
    screening: Screening,
}

impl<'a, B: Kernels> WithModel<'a, B> {
    /// The `sample` of the file's rows gives the gain.
    pub(super) fn new(model: &'a Model<B>, is_colour: bool, sample: &[f32]) -> Result<Self> {
        let gain = match is_colour {
            true => model.gain(&Colour::split(model.sensing(), sample)?.luminance)?,
            false => model.gain(sample)?,
        };
        Ok(Self { model, is_colour, gain, screening: Screening::at_gain(gain) })
    }
}

impl<B: Kernels> Judged for WithModel<'_, B> {
    fn recover(&mut self, measured: &[f32]) -> Result<Recovery> {
        if !self.is_colour {
            return self.model.screen(measured, &mut self.screening);
        }
        let colour = Colour::split(self.model.sensing(), measured)?;
        let luminance = self.model.screen(&colour.luminance, &mut self.screening)?;
        let colour = colour.with_greys(self.model.sensing(), &luminance.images)?;
        let chrominance =
            self.model.screen(&colour.chrominance, &mut Screening::at_gain(self.gain))?;
        Ok(colour.join(luminance, &chrominance))
    }

    fn scale(&self) -> (Levels, bool) {
        (self.model.levels(), self.gain < 0.0)
    }

    fn objection(&self) -> Option<String> {
        self.screening.objection()
    }

    fn warnings(&self) -> Vec<String> {
        let gain = (self.gain != 1.0).then(|| {
            format!("the images are recovered at a gain of {:.3e}, which suits these readings better than the model's own", self.gain)
        });
        gain.into_iter().chain(self.screening.warning()).collect()
    }
}

pub(super) struct WithSolver {
    /// With the noise of what `decoder` gets.
    sensing: Sensing,
    decoder: Box<dyn Decoder>,
    /// For colour: the range that the method keeps levels in, which then holds for the channels.
    colour_range: Option<[f32; 2]>,
    energy: f64,
    unexplained: f64,
}

impl WithSolver {
    pub(super) fn new<B: Kernels>(
        method: &Method,
        sensing: &Sensing,
        is_colour: bool,
        device: &B::Device,
    ) -> Result<Self> {
        let mut method = method.clone();
        let colour_range = is_colour.then(|| method.lift_limits());
        let share = if is_colour { Colour::NOISE_SHARE } else { 1.0 };
        let sensing = sensing.clone().with_noise_std(share * sensing.noise_std())?;
        let decoder = method.decoder::<B>(&sensing, device)?;
        Ok(Self { sensing, decoder, colour_range, energy: 0.0, unexplained: 0.0 })
    }

    /// Says so if the images leave more than this `share` of the readings' energy unexplained.
    fn leaves_more_than(&self, share: f64) -> Option<String> {
        let phase = match self.sensing.is_complex() {
            true => {
                "the image has a phase, the readings are in another order than the patterns, or "
            }
            false => "",
        };
        (self.unexplained > share * self.energy && self.energy > 0.0).then(|| {
            format!(
                "the recovered images leave {:.0}% of the readings' energy unexplained, as when {phase}`bounds`, `clip` or `lambda` does not suit the readings' gain",
                100.0 * self.unexplained / self.energy
            )
        })
    }

    fn judge(&mut self, images: &[f32], measured: &[f32]) -> Result<()> {
        let noise = f64::from(self.sensing.noise_std()).powi(2);
        for (own, &reading) in self.sensing.noiseless(images)?.into_iter().zip(measured) {
            self.energy += f64::from(reading).powi(2);
            self.unexplained += f64::from(reading - own).powi(2) - noise;
        }
        Ok(())
    }
}

impl Judged for WithSolver {
    fn recover(&mut self, measured: &[f32]) -> Result<Recovery> {
        let Some([low, high]) = self.colour_range else {
            let recovery = self.decoder.recover(measured)?;
            return self.judge(&recovery.images, measured).map(|()| recovery);
        };
        let colour = Colour::split(&self.sensing, measured)?;
        let luminance = self.decoder.recover(&colour.luminance)?;
        let mut recovery = colour.join(luminance, &self.decoder.recover(&colour.chrominance)?);
        recovery.images.iter_mut().for_each(|level| *level = level.clamp(low, high));
        let means =
            Vec::from_iter(recovery.images.chunks(3).map(|pixel| pixel.iter().sum::<f32>() / 3.0));
        self.judge(&means, &colour.luminance).map(|()| recovery)
    }

    fn scale(&self) -> (Levels, bool) {
        (Levels::UNIT, false)
    }

    fn objection(&self) -> Option<String> {
        self.leaves_more_than(MOST_UNEXPLAINED)
    }

    fn warnings(&self) -> Vec<String> {
        Vec::from_iter(self.leaves_more_than(SIGN_OF_PHASE).filter(|_| self.sensing.is_complex()))
    }
}
