SELECT DATE_FORMAT(placed, '%M %e, %Y %W %b %v'), YEAR(placed), QUARTER(placed), WEEK(placed, 1), DAYOFWEEK(placed), MONTHNAME(placed), LAST_DAY(placed) FROM orders ORDER BY id
SELECT DATE_SUB(placed, INTERVAL 1 MONTH), DATEDIFF(placed, '2024-01-01'), TIMESTAMPDIFF(MONTH, '2020-01-01', placed), STR_TO_DATE('31/01/2024', '%d/%m/%Y') FROM orders ORDER BY id
SELECT GROUP_CONCAT(DISTINCT customer_id ORDER BY customer_id DESC SEPARATOR '; '), IFNULL(NULL, 1), IF(COUNT(*) > 1, 'a', 'b'), 7 DIV 2, FORMAT(SUM(total), 1) FROM orders
SELECT customer_id, SUM(total) FROM orders GROUP BY customer_id WITH ROLLUP
SELECT `name`, SUBSTRING_INDEX(name, ' ', 1), TRUNCATE(id / 3, 1), CAST(id AS UNSIGNED) FROM customers WHERE name REGEXP '^A' OR state = "CA" ORDER BY id LIMIT 1, 5
