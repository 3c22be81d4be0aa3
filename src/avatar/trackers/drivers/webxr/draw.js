// What the wearer sees: a floor or their own room, the avatar's arms, and the overlay. Lengths are in metres.
import { Canvas, FLAT, FLOOR, SKY, SMOOTH } from "./gl.js";
import { IDENTITY, XR_FROM_ROS, along, compose, invert, poseOf } from "./poses.js";
import { promptSign, statusSign } from "./signs.js";

const CLOTH = [51, 115, 204], SKIN = [219, 214, 204], DARK = [64, 71, 84];
const UPPER_ARM = 0.037, ELBOW = 0.043, FOREARM = 0.029, PALM = 0.022; // radii
const FLOOR_SIDE = 16, FLOOR_POSE = [0, 0, FLOOR_SIDE / 2, -Math.SQRT1_2, 0, 0, Math.SQRT1_2];
const PROMPT_WIDTH = 1.0, PROMPT_POSE = [0, 0.22, -1.4, 0, 0, 0, 1]; // from the eyes: clear of what they are on
const STATUS_WIDTH = 1.0, IMAGE_WIDTH = 0.6, GAP = 0.02;
const NEAREST = 0.03;

const bytesOf = (base64) => {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return bytes;
};
const isPose = (pose) => pose?.slice(3).some(Boolean);

export class Painter {
  constructor(session, passthrough) {
    Object.assign(this, { passthrough, canvas: new Canvas(), parts: [], cameras: new Map(), prompt: {}, status: {} });
    this.layer = new XRWebGLLayer(session, this.canvas.gl);
    session.updateRenderState({ baseLayer: this.layer, depthNear: NEAREST });
  }

  // `origin` is the viewer's space in the one that `hands` and `shown` are in. `hands` is capsules.
  draw(viewer, origin, hands, shown) {
    const { canvas, layer } = this, { gl } = canvas;
    this.prepare(shown);
    const world = compose(XR_FROM_ROS, shown.world ?? IDENTITY);
    const head = compose(origin, poseOf(viewer.transform));
    const toViewers = matrixOf(invert(origin));
    gl.bindFramebuffer(gl.FRAMEBUFFER, layer.framebuffer);
    gl.clearColor(...(this.passthrough ? [0, 0, 0, 0] : [...SKY, 1]));
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    for (const view of viewer.views) {
      const { x, y, width, height } = layer.getViewport(view);
      if (!width) continue;
      gl.viewport(x, y, width, height);
      const eye = DOMMatrix.fromFloat32Array(view.transform.inverse.matrix).multiply(toViewers);
      canvas.look(view.projectionMatrix, eye.toFloat32Array());
      gl.enable(gl.DEPTH_TEST);
      if (!this.passthrough) {
        canvas.draw(canvas.square, FLOOR_POSE, { look: FLOOR, size: [FLOOR_SIDE, FLOOR_SIDE, 1] });
        if (!shown.engaged) this.drawWearer(hands, shown.arms ?? []); // or they would hide the robot's own
      }
      this.drawParts(world, shown.poses ?? []);
      if (isPose(shown.board)) this.drawBoard(compose(compose(world, shown.board), invert(XR_FROM_ROS)), shown);
      this.drawBalls(world, shown.balls ?? []);
      gl.disable(gl.DEPTH_TEST);
      if (shown.prompt) canvas.show(this.prompt, compose(head, PROMPT_POSE), PROMPT_WIDTH);
    }
  }

  // Hands the graphics card whatever has changed.
  prepare({ parts, images = {}, prompt, progress, status, engaged, choices }) {
    const { canvas } = this;
    if (parts !== this.given) {
      const upload = ({ vertices, faces, colour, flat }) => ({
        mesh: canvas.mesh(new Float32Array(bytesOf(vertices).buffer), new Uint32Array(bytesOf(faces).buffer)),
        style: { colour, look: flat ? FLAT : SMOOTH },
      });
      [this.given, this.parts] = [parts, (parts ?? []).map((meshes) => meshes.map(upload))];
    }
    if (prompt) this.letter(this.prompt, promptSign, prompt, progress);
    if (status) this.letter(this.status, statusSign, status, engaged, choices);
    for (const [name, file] of Object.entries(images)) {
      if (!this.cameras.has(name)) this.cameras.set(name, {});
      const camera = this.cameras.get(name);
      if (camera.file === file || camera.decoding) continue;
      Object.assign(camera, { file, decoding: true });
      createImageBitmap(new Blob([bytesOf(file)]))
        .then((bitmap) => (canvas.paint(camera, bitmap), bitmap.close()))
        .catch(() => (camera.aspect = 0)) // better none than an old one
        .finally(() => (camera.decoding = false));
    }
  }

  letter(picture, sign, ...content) {
    const key = JSON.stringify(content);
    if (picture.key !== key) this.canvas.paint(picture, sign(...content));
    picture.key = key;
  }

  // `arms` is the left and then the right shoulder, elbow and wrist, or empty.
  drawWearer(hands, arms) {
    for (const { from, to, radius } of hands) this.capsule(from, to, radius, SKIN);
    for (const [n, side] of arms.length ? ["left", "right"].entries() : []) {
      const [shoulder, elbow, wrist] = [0, 3, 6].map((start) => arms.subarray(9 * n + start));
      this.capsule(shoulder, elbow, UPPER_ARM, CLOTH);
      this.capsule(elbow, elbow, ELBOW, DARK);
      this.capsule(elbow, wrist, FOREARM, SKIN);
      const fist = hands.find((part) => part.side === side);
      if (fist) this.capsule(wrist, fist.to, PALM, DARK);
    }
  }

  drawParts(world, poses) {
    this.parts.forEach((meshes, n) => {
      if (!isPose(poses[n])) return;
      for (const { mesh, style } of meshes) this.canvas.draw(mesh, compose(world, poses[n]), style);
    });
  }

  // The status, and above it the cameras side by side.
  drawBoard(board, { status, images = {} }) {
    if (status) this.canvas.show(this.status, board, STATUS_WIDTH);
    const cameras = Object.keys(images).map((name) => this.cameras.get(name)).filter((camera) => camera.aspect);
    const above = status ? STATUS_WIDTH * this.status.aspect + GAP : 0;
    cameras.forEach((camera, n) => {
      const across = (n - (cameras.length - 1) / 2) * (IMAGE_WIDTH + GAP);
      this.canvas.show(camera, compose(board, [across, above, 0, 0, 0, 0, 1]), IMAGE_WIDTH);
    });
  }

  // The solid ones first, and only near sides, so that what is inside a see-through ball shows.
  drawBalls(world, balls) {
    const { gl } = this.canvas;
    gl.enable(gl.CULL_FACE);
    for (const [x, y, z, radius, red, green, blue, opacity] of [...balls].sort((a, b) => b.at(-1) - a.at(-1))) {
      const centre = compose(world, [x, y, z, 0, 0, 0, 1]);
      this.capsule(centre, centre, radius, [red, green, blue], opacity);
    }
    gl.disable(gl.CULL_FACE);
  }

  capsule(from, to, radius, colour, opacity) {
    const [pose, stretch] = along(from, to);
    this.canvas.draw(this.canvas.ball, pose, { colour, opacity, stretch, size: [radius, radius, radius] });
  }
}

function matrixOf([px, py, pz, x, y, z, w]) {
  return DOMMatrix.fromFloat32Array(new XRRigidTransform({ x: px, y: py, z: pz }, { x, y, z, w }).matrix);
}
