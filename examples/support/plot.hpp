// Draws the examples' figures, with gnuplot:
//
//     support::Plot plot("A title", "x", "y");
//     plot.band(x, lower, upper, "95% interval", support::sky).line(x, mean, "mean", support::blue);
//     support::save("figure.png", {plot});
//
// Any text or path is safe: no shell is run, gnuplot never sees the path, and it is given text as character codes.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <Eigen/Core>
#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

extern char** environ;

namespace support {

/// Okabe and Ito's palette, which colour-blind readers can tell apart, and a grey.
enum Colour : unsigned {
  black = 0x000000,
  orange = 0xE69F00,
  sky = 0x56B4E9,
  green = 0x009E73,
  yellow = 0xF0E442,
  blue = 0x0072B2,
  vermilion = 0xD55E00,
  purple = 0xCC79A7,
  grey = 0x999999
};

namespace detail {

template <class... Values>
std::string format(const char* pattern, Values... values) {
  std::string text(static_cast<std::size_t>(std::snprintf(nullptr, 0, pattern, values...)), ' ');
  std::snprintf(text.data(), text.size() + 1, pattern, values...);
  return text;
}

/// A gnuplot string of one line, in which all but letters and digits are octal codes. After a 0, it reads three digits.
inline std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    result += std::isalnum(c) ? format("%c", c) : format(c < 0100 ? "\\%04o" : "\\%o", std::iscntrl(c) ? ' ' : c);
  }
  return result + '"';
}

/// Runs gnuplot on `script`, and copies what it draws to `path`. False if there is no gnuplot.
inline bool run_gnuplot(const std::string& script, const std::string& path) {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const auto check = [&](bool good, const char* cause = nullptr) {
    if (!good) throw std::runtime_error("cannot draw " + path + ": " + (cause ? cause : std::strerror(errno)));
  };
  const File input(std::tmpfile(), std::fclose), picture(std::tmpfile(), std::fclose);
  check(input && picture && std::fputs(script.c_str(), input.get()) >= 0 && std::fflush(input.get()) == 0);
  std::rewind(input.get());

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, fileno(picture.get()), STDOUT_FILENO);
  char program[] = "gnuplot", option[] = "--default-settings";
  char* const arguments[] = {program, option, nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program, &streams, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error == ENOENT) return false;
  check(error == 0, std::strerror(error));
  int status = 0;
  check(waitpid(child, &status, 0) == child && status == 0, "gnuplot failed");

  std::rewind(picture.get());
  const File output(std::fopen(path.c_str(), "wb"), std::fclose);
  check(output != nullptr);
  for (int byte = 0; (byte = std::fgetc(picture.get())) != EOF;) check(std::fputc(byte, output.get()) != EOF);
  check(std::fflush(output.get()) == 0);
  return true;
}

}  // namespace detail

/// One pair of axes. Layers are painted in the order given; one with an empty label stays out of the legend.
class Plot {
 public:
  using Values = const Eigen::VectorXd&;
  using Text = const std::string&;

  Plot(Text title, Text x_label, Text y_label)
      : settings_("set title " + detail::quoted(title) + " offset 0,-0.6\nset xlabel " + detail::quoted(x_label) +
                  " offset 0,0.4\nset ylabel " + detail::quoted(y_label) + " offset 0.8,0\n") {}

  Plot& line(Values x, Values y, Text label, Colour colour) { return add({&x, &y}, "lines lw 2", label, colour); }
  Plot& thin(Values x, Values y, Text label, Colour colour) { return add({&x, &y}, "lines lw 1", label, colour); }
  Plot& dashed(Values x, Values y, Text label, Colour colour) {
    return add({&x, &y}, "lines lw 2 dt (14,8)", label, colour);
  }
  Plot& points(Values x, Values y, Text label, Colour colour) {
    return add({&x, &y}, "points pt 7 ps 0.9", label, colour);
  }
  Plot& dots(Values x, Values y, Text label, Colour colour) {
    return add({&x, &y}, "points pt 7 ps 0.35", label, colour);
  }
  Plot& crosses(Values x, Values y, Text label, Colour colour) {
    return add({&x, &y}, "points pt 2 ps 1.3 lw 2", label, colour);
  }
  Plot& band(Values x, Values lower, Values upper, Text label, Colour colour) {
    return add({&x, &lower, &upper}, "filledcurves fs solid 0.45 noborder", label, colour);
  }

  /// Shades an even grid by f(x, y) >= 0, from white at 0 to sky blue at the largest value.
  template <class Function>
  Plot& shade(Values x, Values y, const Function& f, Text label) {
    std::string rows;
    for (const double v : y) {
      for (const double u : x) rows += detail::format("%.17g %.17g %.17g\n", u, v, f(u, v));
    }
    set(detail::format("palette defined (0 'white', 1 '#%06X')", sky)).set("cbrange [0:*]");
    settings_ += "unset colorbox\nunset grid\n";
    layers_.push_back({rows, "image", detail::format("boxes fs solid noborder lc rgb '#%06X'", sky), label});
    return *this;
  }

  Plot& text(double x, double y, Text words) {
    return set("label " + detail::quoted(words) + detail::format(" at %.17g,%.17g center front", x, y));
  }

  Plot& x_range(double from, double to) { return set(detail::format("xrange [%.17g:%.17g]", from, to)); }
  Plot& y_range(double from, double to) { return set(detail::format("yrange [%.17g:%.17g]", from, to)); }
  /// The places 0, 1, 2, ... on the x axis have these names, of which a dozen are shown.
  Plot& x_names(const std::vector<std::string>& names) {
    std::string list;
    for (std::size_t k = 0; k < names.size(); k += (names.size() + 11) / 12)
      list += (k > 0 ? ", " : "") + detail::quoted(escaped_percent(names[k].substr(0, 12))) + ' ' + std::to_string(k);
    return set("xtics (" + list + (names.size() > 4 ? ") rotate by 25 right font ',7'" : ")"))
        .x_range(-0.6, static_cast<double>(names.size()) - 0.4);
  }
  Plot& log_x() { return set("logscale x"); }
  Plot& log_y() { return set("logscale y"); }
  /// One unit is as long on both axes.
  Plot& equal_axes() { return set("size ratio -1"); }

  friend bool save(const std::string& path, const std::vector<Plot>& plots, int columns);

 private:
  struct Layer {
    std::string rows, style, legend_style, label;
  };

  /// The label of a tic is a format.
  static std::string escaped_percent(Text text) {
    std::string result;
    for (const char c : text) result.append(c == '%' ? 2 : 1, c);
    return result;
  }

  Plot& set(Text setting) {
    settings_ += "set " + setting + '\n';
    return *this;
  }

  Plot& add(std::initializer_list<const Eigen::VectorXd*> columns, const char* shape, Text label, Colour colour) {
    const Eigen::Index size = (*columns.begin())->size();
    for (const auto* column : columns) {
      if (column->size() != size) throw std::invalid_argument("the columns of a plot differ in length");
    }
    std::string rows;
    for (Eigen::Index i = 0; i < size; ++i) {
      for (const auto* column : columns) rows += detail::format("%.17g ", (*column)[i]);
      rows += '\n';
    }
    const std::string style = detail::format("%s lc rgb '#%06X'", shape, colour);
    if (size != 0) layers_.push_back({rows, style, style, label});
    return *this;
  }

  std::string settings_;
  std::vector<Layer> layers_;
};

/// Writes a PNG file of `plots`, `columns` to a row, above one legend for them all.
/// Without gnuplot it says so on standard error, and returns false.
/// @throws std::runtime_error if gnuplot fails or the file cannot be written.
inline bool save(const std::string& path, const std::vector<Plot>& plots, int columns = 1) {
  std::string panels, legend;
  std::vector<std::string> labels{""};
  int longest = 0;
  for (const Plot& plot : plots) {
    panels += "unset label\nset xtics autofreq norotate center font ',10'\n";
    panels += "set autoscale\nunset logscale\nset size noratio\nset grid back lt 1 lc rgb '#EBEBEB'\n" + plot.settings_;
    std::string command, data;
    for (const Plot::Layer& layer : plot.layers_) {
      command += (command.empty() ? "plot '-' with " : ", '-' with ") + layer.style;
      data += layer.rows + "e\n";
      if (std::find(labels.begin(), labels.end(), layer.label) != labels.end()) continue;
      labels.push_back(layer.label);
      longest = std::max(longest, static_cast<int>(layer.label.size()));
      legend += ", keyentry with " + layer.legend_style + " title " + detail::quoted(layer.label);
    }
    panels += command + '\n' + data;
  }

  const int rows = (static_cast<int>(plots.size()) + columns - 1) / columns;
  const int legend_columns = std::max(1, 100 / (longest + 9));  // About 100 characters fit across the page.
  const int legend_rows = (static_cast<int>(labels.size()) + legend_columns - 2) / legend_columns;
  const double width = 900, foot = 20 * legend_rows + 14, height = rows * (plots.size() == 1 ? 460 : 290) + foot;
  std::string script = "set encoding utf8\n";
  script += detail::format("set terminal pngcairo noenhanced font 'sans,10' size %.0f,%.0f\n", width, height);
  script += detail::format("set multiplot layout %d,%d margins %g,0.975,%g,%g spacing %g,%g\n", rows, columns,
                           90 / width, (foot + 46) / height, 1 - 34 / height, 76 / width, 80 / height);
  script += "unset key\nset tics nomirror out scale 0.5\nset border 3\n" + panels;

  // The legend belongs to an empty plot that covers the page.
  script +=
      "unset label\nunset title\nunset xlabel\nunset ylabel\nunset tics\nunset border\nunset grid\nunset logscale\n";
  script += "set size noratio\nset margins at screen 0.01, at screen 0.99, at screen 0, at screen 1\n";
  script +=
      detail::format("set key bottom center vertical maxrows %d Left reverse samplen 3 spacing 1.1\n", legend_rows);
  script += "plot [0:1] [0:1] -1 notitle" + legend + "\nunset multiplot\n";

  const bool drawn = detail::run_gnuplot(script, path);
  if (!drawn) std::fprintf(stderr, "%s was not drawn: gnuplot is missing (Debian: gnuplot-nox).\n", path.c_str());
  return drawn;
}

}  // namespace support
