export { distance, squaredNorm } from './distance';
