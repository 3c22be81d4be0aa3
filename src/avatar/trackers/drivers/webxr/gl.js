// Meshes and pictures in plain WebGL, so that nothing is downloaded.

export const SKY = [0.11, 0.13, 0.17];
export const SMOOTH = 0, FLAT = 1, FLOOR = 2, PICTURE = 3;

// A shape is scaled, has its upper half moved along z by `stretch`, which makes a capsule of a ball, and is posed.
const VERTEX = `#version 300 es
uniform mat4 projection, view;
uniform vec3 position, size;
uniform vec4 turn;
uniform float stretch;
layout(location = 0) in vec3 vertex;
layout(location = 1) in vec3 normal;
out vec3 own, place, facing;
vec3 turned(vec3 v) { return v + 2.0 * cross(turn.xyz, cross(turn.xyz, v) + turn.w * v); }
void main() {
  own = vertex;
  place = position + turned(vertex * size + vec3(0, 0, vertex.z > 0.0 ? stretch : 0.0));
  facing = turned(normal);
  gl_Position = projection * view * vec4(place, 1);
}`;

// Colours leave multiplied by their opacity, as passthrough needs them.
const FRAGMENT = `#version 300 es
precision highp float;
uniform int look;
uniform vec4 colour;
uniform sampler2D picture;
in vec3 own, place, facing;
out vec4 pixel;
const vec3 SUN = normalize(vec3(0.35, 0.8, 0.5));
void main() {
  if (look == ${PICTURE}) {
    pixel = texture(picture, vec2(own.x + 0.5, 1.0 - own.y));
  } else if (look == ${FLOOR}) {
    float tile = 0.27 + 0.06 * mod(floor(place.x * 2.0) + floor(place.z * 2.0), 2.0);
    pixel = vec4(mix(vec3(tile), vec3(${SKY}), min(length(place) / 7.0, 1.0)), 1);
  } else {
    vec3 n = normalize(look == ${FLAT} ? cross(dFdx(place), dFdy(place)) : facing);
    float light = 0.42 + 0.13 * n.y + 0.5 * max(dot(n, SUN), 0.0);
    pixel = vec4(colour.rgb * light, 1) * colour.a;
  }
}`;

const UNIFORMS = ["projection", "view", "position", "size", "turn", "stretch", "look", "colour"];
const AROUND = 16, RINGS = 12; // of a ball: an even number of rings leaves a band at its equator to stretch

export class Canvas {
  constructor() {
    const gl = (this.gl = document.createElement("canvas").getContext("webgl2", { xrCompatible: true }));
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    this.at = Object.fromEntries(UNIFORMS.map((name) => [name, gl.getUniformLocation(program, name)]));
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
    this.ball = this.mesh(...ball());
    this.square = this.mesh([-0.5, 0, 0, 0.5, 0, 0, 0.5, 1, 0, -0.5, 1, 0], [0, 1, 2, 0, 2, 3]); // stands on y = 0
  }

  mesh(vertices, faces) {
    const { gl } = this, array = gl.createVertexArray();
    const buffer = (target, data) => {
      const made = gl.createBuffer();
      gl.bindBuffer(target, made);
      gl.bufferData(target, data, gl.STATIC_DRAW);
    };
    gl.bindVertexArray(array);
    [vertices, normals(vertices, faces)].forEach((values, location) => {
      buffer(gl.ARRAY_BUFFER, new Float32Array(values));
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, 3, gl.FLOAT, false, 0, 0);
    });
    buffer(gl.ELEMENT_ARRAY_BUFFER, new Uint32Array(faces));
    return { array, count: faces.length };
  }

  // Puts a canvas or a bitmap into `picture`, which may begin as an empty object.
  paint(picture, source) {
    const { gl } = this;
    gl.bindTexture(gl.TEXTURE_2D, (picture.texture ??= gl.createTexture()));
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, source);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, axis, gl.CLAMP_TO_EDGE);
    picture.aspect = source.height / source.width;
  }

  look(projection, view) {
    this.gl.uniformMatrix4fv(this.at.projection, false, projection);
    this.gl.uniformMatrix4fv(this.at.view, false, view);
  }

  // A colour is red, green and blue from 0 to 255.
  draw(mesh, pose, { look = SMOOTH, colour = [0, 0, 0], opacity = 1, size = [1, 1, 1], stretch = 0 }) {
    const { gl, at } = this;
    gl.uniform3f(at.position, pose[0], pose[1], pose[2]);
    gl.uniform4f(at.turn, pose[3], pose[4], pose[5], pose[6]);
    gl.uniform3fv(at.size, size);
    gl.uniform1f(at.stretch, stretch);
    gl.uniform1i(at.look, look);
    gl.uniform4f(at.colour, colour[0] / 255, colour[1] / 255, colour[2] / 255, opacity);
    gl.bindVertexArray(mesh.array);
    gl.drawElements(gl.TRIANGLES, mesh.count, gl.UNSIGNED_INT, 0);
  }

  // `pose` is the middle of the lower edge.
  show(picture, pose, width) {
    this.gl.bindTexture(this.gl.TEXTURE_2D, picture.texture);
    this.draw(this.square, pose, { look: PICTURE, size: [width, width * picture.aspect, 1] });
  }
}

function ball() {
  const vertices = [], faces = [];
  for (let ring = 0; ring < RINGS; ring++) {
    for (let step = 0; step < AROUND; step++) {
      const up = Math.PI * (ring / (RINGS - 1) - 0.5), around = (2 * Math.PI * step) / AROUND;
      vertices.push(Math.cos(up) * Math.cos(around), Math.cos(up) * Math.sin(around), Math.sin(up));
      const here = ring * AROUND + step, beside = ring * AROUND + ((step + 1) % AROUND);
      if (ring) faces.push(here - AROUND, beside - AROUND, beside, here - AROUND, beside, here);
    }
  }
  return [vertices, faces];
}

// At each vertex, the sum of its faces' normals, each as long as the face is large.
function normals(vertices, faces) {
  const sums = new Float32Array(vertices.length);
  for (let face = 0; face < faces.length; face += 3) {
    const a = 3 * faces[face], b = 3 * faces[face + 1], c = 3 * faces[face + 2];
    const edge = (end, axis) => vertices[end + (axis % 3)] - vertices[a + (axis % 3)];
    for (let axis = 0; axis < 3; axis++) {
      const part = edge(b, axis + 1) * edge(c, axis + 2) - edge(b, axis + 2) * edge(c, axis + 1);
      for (const corner of [a, b, c]) sums[corner + axis] += part;
    }
  }
  return sums;
}
