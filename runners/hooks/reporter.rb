# Reports the results of Minitest, RSpec and test-unit to Poing. Ruby loads this
# file from RUBYOPT, so it works however the tests are started. It requires no
# gem, not even json, since Bundler must choose their versions.
module Poing
  EVENTS = ENV["POING_EVENTS"]
  ONLY = ENV["POING_ONLY"].to_s.split("\n")

  class << self
    attr_reader :begun

    def json(value)
      case value
      when Hash then "{#{value.map { |key, item| "#{json(key)}:#{json(item)}" }.join(",")}}"
      when Array then "[#{value.map { |item| json(item) }.join(",")}]"
      when Integer, true, false then value.to_s
      when nil then "null"
      else %("#{value.to_s.dup.force_encoding("UTF-8").scrub[0, 16_000].gsub(/["\\\x00-\x1f]/) { |c| format("\\u%04x", c.ord) }}")
      end
    end

    def emit(event, fields = {})
      @file ||= File.open(EVENTS, "ab").tap { |file| file.sync = true }
      @file.write(json(fields.merge(event: event)) + "\n")
    end

    # Reports whether a run is the process's own, and not one that a test started.
    def begin(run, count)
      return false if @begun
      @begun = run
      ENV.delete("POING_EVENTS")
      emit("begin")
      emit("plan", count: count)
    end

    def ours?(run)
      @begun.equal?(run)
    end

    def wanted?(file)
      ONLY.empty? || !file || ONLY.include?(File.expand_path(file))
    end

    def place(location)
      file, line = location
      { file: file && File.expand_path(file), line: line.is_a?(Integer) ? line : 0 }
    end

    def describe(error, message = "#{error.class}: #{error.message}", backtrace = error.backtrace)
      places = [*(error.message.lines.first(2) if error.is_a?(SyntaxError)), *backtrace]
      frames = places.first(200).map { |text| text.scrub.match(/\A(.+?):(\d+)(?::in [`'](.*)')?/) }.compact.uniq { |m| [m[1], m[2]] }
      { message: message, trace: message, frames: frames.map { |m| { path: File.expand_path(m[1]), line: m[2].to_i, function: m[3] } } }
    end
  end

  module MinitestReporter
    def start
      Poing.begin(self, Minitest::Runnable.runnables.sum { |suite| suite.runnable_methods.size })
      super
    end

    def prerecord(suite, name)
      Poing.emit("start", poing_test(suite.name, name)) if Poing.ours?(self)
      super
    end

    def record(result)
      if Poing.ours?(self)
        failure = result.failure unless result.skipped?
        error = failure.respond_to?(:error) ? failure.error : failure
        details = failure ? Poing.describe(error, error.equal?(failure) ? error.message : "#{error.class}: #{error.message}") : {}
        outcome = result.skipped? ? "skipped" : failure ? "failed" : "passed"
        Poing.emit("end", poing_test(result.respond_to?(:klass) ? result.klass : result.class.name, result.name).merge(details, outcome: outcome))
      end
      super
    end

    def report
      Poing.emit("done") if Poing.ours?(self)
      super
    end

    # The number that a spec's name starts with changes when one is added above it.
    def poing_test(suite, name)
      @poing_suites ||= Minitest::Runnable.runnables.group_by(&:name)
      owner = (@poing_suites[suite] || []).find { |runnable| runnable.method_defined?(name) }
      Poing.place(owner && owner.instance_method(name).source_location).merge(name: "#{suite}##{name.to_s.sub(/\Atest_\d{4}_/, "")}")
    end
  end

  module MinitestSuite
    def runnable_methods
      super.select { |name| Poing.wanted?(instance_method(name).source_location&.first) }
    end
  end

  module RSpecReporter
    def start(count, *)
      Poing.begin(self, count)
      super
    end

    def example_started(example)
      if Poing.ours?(self)
        # An example with no description gets one as it runs, which may hold an address.
        name = "#{example.example_group.metadata[:full_description]} #{example.metadata[:description]}".strip
        @poing_test = Poing.place([example.metadata[:rerun_file_path], example.metadata[:line_number]]).merge(name: name)
        Poing.emit("start", @poing_test)
      end
      super
    end

    def example_finished(example)
      if Poing.ours?(self)
        outcome = example.exception ? "failed" : example.execution_result.status == :pending || example.pending? || example.skipped? ? "skipped" : "passed"
        error = example.exception
        details = !error ? {} : error.class.name.to_s.start_with?("RSpec::") ? Poing.describe(error, error.message.strip) : Poing.describe(error)
        Poing.emit("end", @poing_test.merge(details, outcome: outcome))
      end
      super
    end

    def notify_non_example_exception(error, *)
      if !Poing.begun || Poing.ours?(self)
        Poing.emit("error", Poing.describe(error).merge(fixture: Poing.ours?(self)))
        Poing.emit("stopped", message: "RSpec ran nothing, since a file could not be loaded") unless Poing.begun
      end
      super
    end

    def fail_fast_limit_met?
      !Poing.ours?(self) && super
    end

    def finish
      Poing.emit("done") if Poing.ours?(self)
      super
    end
  end

  module RSpecConfiguration
    def files_to_run
      super.select { |file| Poing.wanted?(file) }
    end
  end

  module TestUnitMediator
    def run(*)
      return super unless Poing.begin(self, @suite.size)
      super.tap { Poing.emit("done") }
    end
  end

  module TestUnitCase
    def run(result, *, **)
      test = Poing.place((method(method_name).source_location if respond_to?(method_name, true))).merge(name: "#{self.class.name}##{local_name}")
      return unless Poing.wanted?(test[:file])
      known = result.faults.size
      Poing.emit("start", test)
      super.tap do
        faults = result.faults.drop(known).reject { |fault| fault.is_a?(Test::Unit::Notification) }
        fault = faults.find { |one| one.is_a?(Test::Unit::Failure) || one.is_a?(Test::Unit::Error) }
        details = fault ? Poing.describe(fault, fault.message, fault.location) : {}
        Poing.emit("end", test.merge(details, outcome: fault ? "failed" : faults.empty? ? "passed" : "skipped"))
      end
    end
  end

  if EVENTS
    name_of = Module.instance_method(:name)
    TracePoint.new(:end) do |trace|
      case name_of.bind(trace.self).call
      when "Minitest::CompositeReporter" then trace.self.prepend(MinitestReporter)
      when "Minitest::Test" then trace.self.singleton_class.prepend(MinitestSuite) unless ONLY.empty?
      when "RSpec::Core::Reporter" then trace.self.prepend(RSpecReporter)
      when "RSpec::Core::Configuration" then trace.self.prepend(RSpecConfiguration) unless ONLY.empty?
      when "Test::Unit::UI::TestRunnerMediator" then trace.self.prepend(TestUnitMediator)
      when "Test::Unit::TestCase" then trace.self.prepend(TestUnitCase) if defined?(Test::Unit::Fixture)
      end
    end.enable

    at_exit { emit("error", describe($!)) if $! && !begun && !$!.is_a?(SystemExit) && !$!.is_a?(SignalException) }
  end
end
