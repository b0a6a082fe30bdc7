export { distance, squaredNorm } from './distance';
export { measureCentroids, scanVectors } from './flat';
export { valueOfRank } from './ranks';
export { planRotation, rotate, rotationBytes } from './rotation';
export { boundRqList, cutoffFor, skipBounds } from './rq-bounds';
export { packRqList, rqGroupBytes } from './rq-list';
export { prepareRqQuery, rqQueryBytes } from './rq-query';
export { scoreSurvivors, takeSurvivors } from './rq-refine';
