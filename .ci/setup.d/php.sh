debian php-cli phpunit
