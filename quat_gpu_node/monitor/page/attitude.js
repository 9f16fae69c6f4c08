// What the instruments draw. They work in ENU/FLU and ZYX, whatever the convention of the figures is.

/** The orientation of the body's forward, left and up in the world's east, north and up. */
export function inEnu([x, y, z, w], { ned }) {
  return ned ? [x + y, x - y, w - z, w + z].map((value) => value * Math.SQRT1_2) : [x, y, z, w];
}

/** Roll, pitch and yaw in ENU/FLU. The stream's own angles are used where they are these, as they may be snapped. */
export function instrumentAngles({ quat, rpy }, angles) {
  const [x, y, z, w] = inEnu(quat, angles), own = angles.ned ? [rpy[0], -rpy[1], Math.PI / 2 - rpy[2]] : rpy;
  if (angles.sequence === "ZYX") return own;
  const sum = Math.atan2(x + z, w - y), difference = Math.atan2(x - z, w + y);
  const pitch = 2 * Math.atan2(Math.hypot(w + y, x - z), Math.hypot(w - y, x + z)) - Math.PI / 2;
  const yaw = Math.atan2(Math.sin(sum - difference), Math.cos(sum - difference));
  return [sum + difference, pitch, angles.has_heading ? own[2] : yaw];
}
