debian ruby rake bundler ruby-minitest ruby-rspec
