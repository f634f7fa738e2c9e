import { attach } from '../attach/launch.ts';

export default attach;
