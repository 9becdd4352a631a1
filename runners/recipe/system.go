package recipe

import (
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/runners/recipe/workflow"
	"poing/runners/tools"
)

var (
	aptLine    = lazy.Regexp(`^(?:sudo (?:\S+ )*?)?apt(?:-get)? (?:-\S+ )*install (.*)`)
	aptLibrary = lazy.Regexp(`^(.*?)(?:-?\d[\d.-]*)?-dev$`)
	// notForTests matches what CI needs for its own sake, and what a recipe has by other ways.
	notForTests = lazy.Regexp(`^(?:build-essential|(?:gcc|g\+\+|clang|llvm|libc\+\+|libc6|musl|python|qemu|docker|ruby|php|postgresql|mysql|redis|linux)(?:\d.*|-.*)?|` +
		`lcov|gcovr|valgrind|ccache|doxygen|locales|tzdata|ca-certificates|software-properties-common|sudo|xvfb)$`)
)

// condaNames has the packages that conda-forge calls otherwise than Debian does, less any version and -dev.
var condaNames = map[string]string{
	"libssl": "openssl", "zlib1g": "zlib", "libz": "zlib", "libbz": "bzip2", "liblzma": "xz", "libzstd": "zstd", "liblz": "lz4-c", "libsnappy": "snappy", "libbrotli": "brotli",
	"libxml": "libxml2-devel", "libyaml": "yaml", "libexpat": "expat", "libpcre": "pcre2", "libicu": "icu", "libonig": "oniguruma", "libre": "re2",
	"libsqlite": "sqlite", "sqlite3": "sqlite", "libmysqlclient": "mysql-devel", "default-libmysqlclient": "mysql-devel", "libmariadb": "mariadb-connector-c",
	"libldap": "openldap", "libsasl": "cyrus-sasl", "libkrb": "krb5", "libssh": "libssh2", "libgit": "libgit2", "libzmq": "zeromq",
	"libcurl4-openssl": "libcurl", "libcurl4-gnutls": "libcurl", "libjpeg": "libjpeg-turbo", "libfreetype": "freetype", "libcairo": "cairo", "libpango": "pango",
	"libgmp": "gmp", "libmpfr": "mpfr", "libreadline": "readline", "libncurses": "ncurses", "libncursesw": "ncurses", "libglib": "glib", "libdbus": "dbus", "libasound": "alsa-lib",
	"libgeos": "geos", "libproj": "proj", "libgdal": "libgdal-core", "gdal-bin": "libgdal-core", "libhdf": "hdf5", "libeigen": "eigen", "libopenblas": "openblas",
	"libboost": "libboost-devel", "libboost-all": "libboost-devel", "libgtest": "gtest", "libgmock": "gmock", "libfmt": "fmt", "libcmocka": "cmocka", "libgraphviz": "graphviz",
	"libmagic1": "libmagic", "libsndfile1": "libsndfile", "uuid": "libuuid", "protobuf-compiler": "libprotobuf", "ninja-build": "ninja", "poppler-utils": "poppler", "tesseract-ocr": "tesseract",
}

// systemPackages lists conda-forge's names for what the test jobs install with apt.
// A name that it does not have is left out when the tools are fetched.
func (s *source) systemPackages(host hostTools) (packages []string) {
	for _, job := range s.tests {
		for _, step := range job.Steps {
			for _, c := range step.Commands() {
				packages = append(packages, aptPackages(c, host)...)
			}
		}
	}
	return slices.DeleteFunc(packages, func(name string) bool { return tools.Check(name) != nil })
}

func aptPackages(c workflow.Command, host hostTools) (packages []string) {
	m := aptLine().FindStringSubmatch(strings.Join(c.Words, " "))
	if m == nil {
		return nil
	}
	for name := range strings.FieldsSeq(m[1]) {
		if name, _, _ = strings.Cut(name, "="); notForTests().MatchString(name) || host.has(name) {
			continue
		}
		if library := aptLibrary().FindStringSubmatch(name); library != nil {
			name = library[1]
		}
		if other, ok := condaNames[name]; ok {
			name = other
		}
		packages = append(packages, name)
	}
	return packages
}
