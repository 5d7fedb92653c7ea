// The pocket algorithm, on a training set that several problems may share.
#pragma once

#include "models/perceptron/training_set.hpp"

namespace linregc {

ClassifierFit fit_pocket(const TrainingSet& training, const PocketOptions& options, Job& job);

}  // namespace linregc
