// Poses as [x, y, z, qx, qy, qz, qw], as in the library.

export const IDENTITY = [0, 0, 0, 0, 0, 0, 1];
export const XR_FROM_ROS = [0, 0, 0, -0.5, 0.5, 0.5, 0.5]; // x forward and z up, to y up and z back

export const poseOf = ({ position: p, orientation: q }) => [p.x, p.y, p.z, q.x, q.y, q.z, q.w];

export function compose([px, py, pz, x, y, z, w], [vx, vy, vz, a, b, c, d]) {
  const [tx, ty, tz] = [2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)];
  return [
    px + vx + w * tx + y * tz - z * ty,
    py + vy + w * ty + z * tx - x * tz,
    pz + vz + w * tz + x * ty - y * tx,
    w * a + x * d + y * c - z * b,
    w * b + y * d + z * a - x * c,
    w * c + z * d + x * b - y * a,
    w * d - x * a - y * b - z * c,
  ];
}

export const invert = ([px, py, pz, x, y, z, w]) => compose([0, 0, 0, -x, -y, -z, w], [-px, -py, -pz, 0, 0, 0, 1]);

// The pose at `from` whose z axis points at `to`, and the distance between them.
export function along(from, to) {
  const [x, y, z] = [0, 1, 2].map((axis) => to[axis] - from[axis]);
  const length = Math.hypot(x, y, z), size = Math.hypot(x, y, length + z);
  const turn = size ? [-y / size, x / size, 0, (length + z) / size] : [1, 0, 0, 0];
  return [[from[0], from[1], from[2], ...turn], length];
}
