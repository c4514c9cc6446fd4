// A path tracer, written as it would be for a CPU. Shapes and materials have virtual functions, and the scene is a tree
// of unique_ptrs. The only line that is about GPUs is the loop over the pixels.
//
// usage: path_tracer [PICTURE.png [WIDTH [SAMPLES]]]
#include "png.hpp"

#include <ferry/ferry.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <memory>
#include <utility>
#include <vector>

struct Vec {
  float x = 0, y = 0, z = 0;
};
Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
Vec operator*(float s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
float dot(Vec a, Vec b) { return (a.x * b.x) + (a.y * b.y) + (a.z * b.z); }
float length(Vec a) { return std::sqrt(dot(a, a)); }
Vec unit(Vec a) { return (1 / length(a)) * a; }
Vec reflect(Vec way, Vec normal) { return way - (2 * dot(way, normal) * normal); }

struct Random {
  std::uint32_t state;
  float next() { // From 0 to 1.
    state = (state * 747'796'405U) + 2'891'336'453U;
    return static_cast<float>((((state >> ((state >> 28) + 4)) ^ state) * 277'803'737U) >> 8) / (1 << 24);
  }
  Vec direction() {
    const float z = (2 * next()) - 1;
    const float angle = 6.283185F * next();
    return {std::sqrt(1 - (z * z)) * std::cos(angle), std::sqrt(1 - (z * z)) * std::sin(angle), z};
  }
};

struct Ray {
  Vec from, way, tint{1, 1, 1};
};

struct Material {
  virtual ~Material() = default;
  /// Turns and tints a ray that has just met the surface.
  virtual void scatter(Ray& ray, Vec normal, Random& random) const = 0;
};

struct Matte : Material {
  explicit Matte(Vec colour) : colour(colour) {}
  void scatter(Ray& ray, Vec normal, Random& random) const override {
    ray = {ray.from, unit(normal + (0.999F * random.direction())), ray.tint * colour};
  }
  Vec colour;
};

struct Metal : Material {
  Metal(Vec colour, float blur) : colour(colour), blur(blur) {}
  void scatter(Ray& ray, Vec normal, Random& random) const override {
    ray = {ray.from, unit(reflect(ray.way, normal) + (blur * random.direction())), ray.tint * colour};
  }
  Vec colour;
  float blur;
};

struct Glass : Material {
  void scatter(Ray& ray, Vec normal, Random& random) const override {
    const bool enters = dot(ray.way, normal) < 0;
    const float ratio = enters ? 1 / 1.5F : 1.5F;
    const float cosine = std::abs(dot(ray.way, normal));
    const float inner = 1 - (ratio * ratio * (1 - (cosine * cosine)));
    if (inner < 0 || random.next() < 0.04F + (0.96F * std::pow(1 - cosine, 5.0F)))
      ray.way = reflect(ray.way, normal);
    else
      ray.way = unit((ratio * ray.way) + (((ratio * cosine) - std::sqrt(inner)) * (enters ? 1.0F : -1.0F) * normal));
  }
};

struct Hit {
  float distance = 1e9F;
  Vec normal;
  const Material* material = nullptr;
};

struct Shape {
  virtual ~Shape() = default;
  /// Replaces `nearest` if the ray meets this shape sooner.
  virtual void intersect(const Ray& ray, Hit& nearest) const = 0;
};

struct Sphere : Shape {
  Sphere(Vec centre, float radius, std::unique_ptr<Material> material)
      : centre(centre), radius(radius), material(std::move(material)) {}
  void intersect(const Ray& ray, Hit& nearest) const override {
    const float along = dot(centre - ray.from, ray.way);
    const Vec aside = ray.from + (along * ray.way) - centre;
    const float half = std::sqrt(std::max((radius * radius) - dot(aside, aside), 0.0F));
    const float distance = along - half > 1e-3F ? along - half : along + half;
    if (half > 0 && distance > 1e-3F && distance < nearest.distance)
      nearest = {distance, unit(ray.from + (distance * ray.way) - centre), material.get()};
  }
  Vec centre;
  float radius;
  std::unique_ptr<Material> material;
};

struct Floor : Shape {
  void intersect(const Ray& ray, Hit& nearest) const override {
    if (const float distance = -ray.from.y / ray.way.y; distance > 1e-3F && distance < nearest.distance)
      nearest = {distance, {0, 1, 0}, material.get()};
  }
  std::unique_ptr<Material> material = std::make_unique<Matte>(Vec{0.7F, 0.66F, 0.58F});
};

/// Shapes that all lie within `radius` of `centre`, so that most rays can skip them.
struct Group : Shape {
  Group(Vec centre, float radius) : centre(centre), radius(radius) {}
  void intersect(const Ray& ray, Hit& nearest) const override {
    const float along = std::clamp(dot(centre - ray.from, ray.way), 0.0F, nearest.distance);
    if (length(ray.from + (along * ray.way) - centre) < radius)
      for (const std::unique_ptr<Shape>& part : parts)
        part->intersect(ray, nearest);
  }
  Vec centre;
  float radius;
  std::vector<std::unique_ptr<Shape>> parts;
};

/// Returns a ball on the floor, with a ring of smaller ones around it, and so on.
std::unique_ptr<Shape> family(float x, float z, float radius, int generations, Random& random) {
  const Vec colour = Vec{0.55F, 0.45F, 0.45F} + (0.42F * random.direction());
  std::unique_ptr<Material> material = std::make_unique<Matte>(colour);
  if (const float choice = random.next(); generations == 2 || choice < 0.25F)
    material = std::make_unique<Metal>(Vec{0.92F, 0.78F, 0.55F}, 0.2F * choice / (1 + (4 * radius)));
  else if (choice < 0.45F)
    material = std::make_unique<Glass>();
  auto group = std::make_unique<Group>(Vec{x, radius, z}, 3.6F * radius);
  group->parts.push_back(std::make_unique<Sphere>(group->centre, radius, std::move(material)));
  for (int k = 0; k < 7 && generations > 0; ++k)
    group->parts.push_back(family(x + (2.2F * radius * std::cos((0.9F * k) + 0.2F)),
                                  z + (2.2F * radius * std::sin((0.9F * k) + 0.2F)), 0.36F * radius, generations - 1,
                                  random));
  return group;
}

Vec light_along(Ray ray, const Shape& scene, Random& random) {
  for (int bounce = 0; bounce < 10; ++bounce) {
    Hit hit;
    scene.intersect(ray, hit);
    if (hit.material == nullptr) { // The sky is blue above, and has a wide, warm sun.
      const float sun = 12 * std::max(dot(ray.way, unit({-0.7F, 0.6F, 0.3F})) - 0.72F, 0.0F);
      return ray.tint * (Vec{0.7F, 0.75F, 0.85F} - (ray.way.y * Vec{0.6F, 0.5F, 0.25F}) + (sun * Vec{1, 0.85F, 0.6F}));
    }
    ray.from = ray.from + (hit.distance * ray.way);
    hit.material->scatter(ray, hit.normal, random);
  }
  return {};
}

/// Returns each pixel's red, green and blue.
std::vector<std::uint8_t> render(const Shape& scene, int width, int height, int samples) {
  std::vector<std::uint8_t> bytes(3UL * width * height);
  ferry::offload(ferry::Shape{height, width}, [&](int row, int col) {
    Random random{((row * width) + col) * 2'654'435'761U};
    Vec sum;
    for (int sample = 0; sample < samples; ++sample) {
      const float right = (col + random.next() - (0.5F * width)) / width;
      const float up = ((0.5F * height) - row - random.next()) / width;
      const Vec way = Vec{0, -0.47F, -1.42F} + Vec{right, 0.95F * up, -0.32F * up};
      sum = sum + light_along({{0, 3.7F, 10}, unit(way)}, scene, random);
    }
    const std::array light = {sum.x, sum.y, sum.z};
    for (int c = 0; c < 3; ++c)
      bytes[(3 * ((row * width) + col)) + c] = 255 * std::sqrt(std::min(light[c] / samples, 1.0F));
  });
  return bytes;
}

void write_picture(const std::string& path, const std::vector<std::uint8_t>& bytes, std::size_t width) {
  const std::string true_colour = {8, 2, 0, 0, 0};
  std::ofstream file(path, std::ios::binary);
  file << "\x89PNG\r\n\x1a\n"
       << png::chunk("IHDR", png::big_endian(width) + png::big_endian(bytes.size() / (3 * width)) + true_colour)
       << png::chunk("IDAT", png::stored_rows(bytes, 3 * width)) << png::chunk("IEND", "");
  if (!file.flush())
    throw std::runtime_error("cannot write " + path);
}

int main(int count, char** arguments) try {
  const std::string path = count > 1 ? arguments[1] : "path_tracer.png";
  const int width = count > 2 ? std::stoi(arguments[2]) : 800;
  Random random{7};
  Group scene({}, 1e9F);
  scene.parts.push_back(std::make_unique<Floor>());
  scene.parts.push_back(family(0, 0, 1, 2, random));
  const int samples = count > 3 ? std::stoi(arguments[3]) : 256;
  write_picture(path, render(scene, width, width / 2, samples), width);
  std::printf("wrote %s, computed on %s\n", path.c_str(), ferry::Device::current().name().c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
