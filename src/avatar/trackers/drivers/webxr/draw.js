// A chequered floor, the avatar's arms and a panel of text, in plain WebGL so that nothing is downloaded.

const CLOTH = [0.2, 0.45, 0.8], SKIN = [0.86, 0.84, 0.8], DARK = [0.25, 0.28, 0.33];
const CAPSULE = 0, FLOOR = 1, PANEL = 2;
const STEPS = 17; // odd, so that one band of the grid is the capsule's cylinder

// Every shape is the same grid over the unit square, bent by the vertex shader.
const VERTEX = `#version 300 es
uniform mat4 projection, view;
uniform int shape;
uniform vec3 a, b;
uniform float radius;
in vec2 uv;
out vec3 detail;
void main() {
  if (shape == ${PANEL}) {
    detail = vec3(uv, 0);
    gl_Position = projection * vec4((uv - 0.5) * vec2(1.2, -0.3) + vec2(0, 0.15), -1.5, 1);
  } else if (shape == ${FLOOR}) {
    detail = vec3(uv.x - 0.5, 0, uv.y - 0.5) * 16.0;
    gl_Position = projection * view * vec4(detail, 1);
  } else {
    vec3 z = normalize(b - a + 1e-6), x = normalize(cross(z, abs(z.y) < 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0)));
    float around = 6.2832 * uv.x, along = 3.1416 * (uv.y - 0.5);
    detail = cos(along) * (cos(around) * x + sin(around) * cross(z, x)) + sin(along) * z;
    gl_Position = projection * view * vec4((uv.y < 0.5 ? a : b) + radius * detail, 1);
  }
}`;

const FRAGMENT = `#version 300 es
precision highp float;
uniform highp int shape;
uniform vec3 colour;
uniform sampler2D panel;
in vec3 detail;
out vec4 pixel;
void main() {
  if (shape == ${PANEL}) {
    pixel = texture(panel, detail.xy);
  } else if (shape == ${FLOOR}) {
    float tile = 0.3 + 0.1 * mod(floor(detail.x * 2.0) + floor(detail.z * 2.0), 2.0);
    pixel = vec4(mix(vec3(tile), vec3(0.11, 0.13, 0.17), min(length(detail) / 6.0, 1.0)), 1);
  } else {
    pixel = vec4(colour * (0.62 + 0.38 * dot(normalize(detail), vec3(0.3, 0.9, 0.3))), 1);
  }
}`;

function grid() {
  const corners = [[0, 0], [1, 0], [0, 1], [0, 1], [1, 0], [1, 1]];
  const cell = (_, n) => corners.map(([u, v]) => [((n % STEPS) + u) / STEPS, (Math.floor(n / STEPS) + v) / STEPS]);
  return new Float32Array(Array.from({ length: STEPS ** 2 }, cell).flat(2));
}

// The panel's picture, with the words wrapped.
function lettered(text) {
  const pen = new OffscreenCanvas(1024, 256).getContext("2d");
  pen.fillStyle = "#0e1117";
  pen.fillRect(0, 0, 1024, 256);
  Object.assign(pen, { font: "44px sans-serif", fillStyle: "white", textAlign: "center", textBaseline: "middle" });
  const lines = text.match(/\S.{0,41}(?=\s|$)/g) ?? [];
  lines.forEach((line, n) => pen.fillText(line, 512, 128 + 56 * (n - (lines.length - 1) / 2), 1000));
  return pen.canvas;
}

export class Painter {
  constructor(session) {
    const gl = (this.gl = document.createElement("canvas").getContext("webgl2", { xrCompatible: true }));
    this.layer = new XRWebGLLayer(session, gl);
    session.updateRenderState({ baseLayer: this.layer, depthNear: 0.03 });

    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    const names = ["projection", "view", "shape", "a", "b", "radius", "colour"];
    this.at = Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)]));

    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, grid(), gl.STATIC_DRAW);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.enable(gl.DEPTH_TEST);
  }

  // `arms` is the left and then the right shoulder, elbow and wrist, or empty. `hands` is capsules.
  draw(viewer, arms, hands, text) {
    const { gl, at } = this;
    if (text !== this.text) gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, lettered(text));
    this.text = text;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.layer.framebuffer);
    gl.clearColor(0.11, 0.13, 0.17, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    for (const view of viewer.views) {
      const { x, y, width, height } = this.layer.getViewport(view);
      gl.viewport(x, y, width, height);
      gl.uniformMatrix4fv(at.projection, false, view.projectionMatrix);
      gl.uniformMatrix4fv(at.view, false, view.transform.inverse.matrix);
      this.shape(FLOOR);
      for (const { from, to, radius } of hands) this.capsule(from, to, radius, SKIN);
      if (arms.length) ["left", "right"].forEach((side, n) => this.arm(arms.subarray(9 * n), hands, side));
      if (text) this.shape(PANEL);
    }
  }

  arm(joints, hands, side) {
    const [shoulder, elbow, wrist] = [0, 3, 6].map((start) => joints.subarray(start, start + 3));
    this.capsule(shoulder, elbow, 0.037, CLOTH);
    this.capsule(elbow, elbow, 0.043, DARK);
    this.capsule(elbow, wrist, 0.029, SKIN);
    const fist = hands.find((part) => part.side === side);
    if (fist) this.capsule(wrist, fist.to, 0.024, DARK);
  }

  capsule(a, b, radius, colour) {
    const { gl, at } = this;
    gl.uniform3fv(at.a, a);
    gl.uniform3fv(at.b, b);
    gl.uniform1f(at.radius, radius);
    gl.uniform3fv(at.colour, colour);
    this.shape(CAPSULE);
  }

  shape(kind) {
    this.gl.uniform1i(this.at.shape, kind);
    this.gl.drawArrays(this.gl.TRIANGLES, 0, 6 * STEPS ** 2);
  }
}
