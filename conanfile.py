"""The Conan 2 recipe. `conan create .` puts the package in your cache."""
import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, load


class Bayeslin(ConanFile):
    name = "bayeslin"
    description = "Gaussians and MLE, MAP and Bayesian linear regression on Eigen"
    license = "MIT"
    package_type = "header-library"
    settings = "os", "compiler"
    exports_sources = "include/*", "LICENSE"
    no_copy_source = True

    def set_version(self):
        header = load(self, os.path.join(self.recipe_folder, "include/bayeslin/core/version.hpp"))
        self.version = ".".join(re.findall(r"#define BAYESLIN_VERSION_\w+ (\d+)", header))

    def requirements(self):
        self.requires("eigen/[>=3.4 <6]")

    def validate(self):
        if self.settings.compiler.get_safe("cppstd"):
            check_min_cppstd(self, 17)

    def package_id(self):
        self.info.clear()

    def package(self):
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        if self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.system_libs = ["pthread"]
